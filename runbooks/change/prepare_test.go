package change_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/runbooks/diagnose"
)

func TestValuesAreReadAsPeopleTypeThem(t *testing.T) {
	forEach(t, []subject{quota}, func(s scene) {
		for _, c := range []struct {
			kind                model.FixKind
			object, value, want string
		}{
			{model.Scale, "SHOP/Cart", "3", "replicas: 3"},
			{model.Scale, "Deployment/shop/cart", "replicas=3", "replicas: 3"},
			{model.Scale, "deploy/shop/cart", "Replicas: 03", "replicas: 3"},
			{model.RelaxBudget, "pdb/shop/cart", "1", "minAvailable: 1"},
			{model.RelaxBudget, "deployments/shop/cart", "50 %", "minAvailable: 50%"},
			{model.RelaxBudget, "PodDisruptionBudget/shop/cart", "maxunavailable : 1", "maxUnavailable: 1, minAvailable: (unset)"},
			{model.RaiseQuota, path, "2000m", "cpu: 2"},
			{model.RaiseQuota, "ResourceQuota/shop/cart", `CPU="1.5"`, "cpu: 1500m"},
			{model.SetSurge, "AgentPool/UserPool01", "maxSurge=2", "maxSurge: 2"},
		} {
			if fix, err := s.prepare(c.kind, c.object, c.value); err != nil || fix.Patches[0].After() != c.want {
				t.Errorf("%s %s %s: got %v, %v", c.kind, c.object, c.value, fix.Patches, err)
			}
		}
	})
}

func TestBadValuesAreRefusedWithTheReason(t *testing.T) {
	forEach(t, []subject{quota}, func(s scene) {
		for _, c := range []struct {
			kind                model.FixKind
			object, value, want string
		}{
			{model.Scale, path, "1", "never lowers"},
			{model.Scale, path, "2", "would add no replicas"},
			{model.Scale, path, "+1", "the new number in full"},
			{model.Scale, path, "-3", "the new number in full"},
			{model.Scale, path, "3 4", "takes one value"},
			{model.Scale, path, "image=3", `no field "image"`},
			{model.Scale, path, "13", "changes.maxExtraReplicas"},
			{model.Scale, path, "2000000000", "changes.maxExtraReplicas"},
			{model.Scale, "shop/carts", "3", "Did you mean shop/cart"},
			{model.Scale, "cart", "3", "Did you mean shop/cart"},
			{model.Scale, "sts/shop/cart", "3", "There is no"},
			{model.RaiseFloor, path, "3", "Ask for scale"},
			{model.RelaxBudget, path, "2", "no more disruptions"},
			{model.RelaxBudget, path, "0", "at least one protected"},
			{model.RelaxBudget, path, "maxUnavailable=100%", "at least one protected"},
			{model.RelaxBudget, path, "-1", "whole number or a percentage"},
			{model.RelaxBudget, path, "150%", "whole number or a percentage"},
			{model.RelaxBudget, path, "4294967297", "whole number or a percentage"},
			{model.RaiseQuota, path, "1000m", "never lowers"},
			{model.RaiseQuota, path, "3", "changes.maxQuotaPercent"},
			{model.RaiseQuota, path, "1e999999999", "as a quantity"},
			{model.RaiseQuota, path, "1,5", "as a quantity"},
			{model.RaiseQuota, path, "memory=1Gi", `no ceiling "memory"`},
			{model.SetSurge, sandbox.Pool, "0", "at least 1"},
			{model.SetSurge, sandbox.Pool, "1", "already has"},
			{model.SetSurge, sandbox.Pool, "11", "changes.maxSurge"},
			{model.SetSurge, "userpool", "2", "Did you mean userpool01"},
		} {
			if _, err := s.prepare(c.kind, c.object, c.value); !model.Refused(err) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s %s %s: got %v, want %q", c.kind, c.object, c.value, err, c.want)
			}
		}
	})
}

func (w *world) scaleTo(replicas string) {
	w.must(w.kube.Patch(w.Context(), kube.Deployments.Path(namespace, name), `{"spec":{"replicas":`+replicas+`}}`))
}

func TestProtectionIsNeverRemoved(t *testing.T) {
	meta := func(text string) func(scene) { return func(s scene) { s.patch(`{"metadata":` + text + `}`) } }
	for _, c := range []struct {
		want  string
		of    subject
		spoil func(scene)
	}{
		{"would tighten", budget, func(s scene) { s.set(`{"minAvailable":0}`) }},
		{"Only 2 of the 3 pods", budget, func(s scene) { s.scaleTo("3") }},
		{"changes.maxDisruptions", budget, func(s scene) { s.scaleTo("3"); s.ready() }},
		{"on one node", budget, func(s scene) { s.cordon(true); s.scaleTo("0"); s.scaleTo("2"); s.ready() }},
		{"would not come back", budget, func(s scene) {
			for n := range 2 {
				pool := s.pool()
				s.must(s.kube.Patch(s.Context(), kube.Nodes.Path("", pool.Node(n).Name), `{"spec":{"unschedulable":true}}`))
			}
		}},
		{"AKS manages", budget, meta(`{"labels":{"addonmanager.kubernetes.io/mode":"Reconcile"}}`)},
		{"Cluster db manages", budget, meta(`{"ownerReferences":[{"kind":"Cluster","name":"db"}]}`)},
		{"stands aside", deployment, meta(`{"annotations":{"evictionSurgeReplicas":"3"}}`)},
		{"is paused", keda, meta(`{"annotations":{"autoscaling.keda.sh/paused-replicas":"2"}}`)},
		{"would resume its upgrade", surge, func(s scene) { s.poolIs("Failed") }},
		{"takes no setting", surge, func(s scene) { s.poolIs("Upgrading") }},
		{"vCPU", surge, func(s scene) { s.azure.SetRoom(fakeazure.Room{VCPUs: 4, Addresses: 1000}) }},
		{`max_surge = "2"`, surge, func(s scene) { s.config.Clusters[0].Upgrade.Terraform = []string{"all"}; s.restart() }},
	} {
		t.Run(c.want, func(t *testing.T) {
			inWorld(t, func(w *world) {
				s := w.stage(c.of)
				c.spoil(s)
				_, err := s.tryFix()
				s.refused(err, c.want)
			})
		})
	}
}

func TestWhatCostsDowntimeOrADiskIsNeverInAPlan(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		s.scaleTo("1")
		pods := kube.Deployment(namespace, "db", 1)
		set := &appsv1.StatefulSet{ObjectMeta: pods.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: pods.Spec.Replicas, VolumeClaimTemplates: make([]corev1.PersistentVolumeClaim, 1)}}
		set.Spec.VolumeClaimTemplates[0].Name = "data"
		s.must(s.kube.Create(s.Context(), kube.StatefulSets, set))
		snap, err := s.bot.site.Snapshot(s.Context())
		s.must(err)
		for phrase, planned := range map[string]model.Fix{
			"on one node": diagnose.AllowOne(snap.Budgets[0], 1),
			"by name":     diagnose.Scale(snap.Workload(model.Ref{Kind: model.KindStatefulSet, Namespace: namespace, Name: "db"}), 2),
		} {
			_, err := change.Preparer{Site: s.bot.site}.Prepare(s.Context(), snap, planned)
			s.refused(err, phrase)
		}

		fix, err := s.prepare(model.RelaxBudget, path, "0")
		s.expect(err == nil && fix.Downtime && strings.Contains(fix.Accept[0], "nothing serves"), "got %+v, %v", fix, err)
		fix, err = s.prepare(model.Scale, "shop/db", "2")
		s.expect(err == nil && len(fix.Accept) == 2 && strings.Contains(fix.Leaves, "data-db-1"), "got %+v, %v", fix, err)

		s.must(s.kube.Patch(s.Context(), kube.StatefulSets.Path(namespace, "db"), `{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Delete"}}}`))
		s.create(kube.Claims, namespace, `{"metadata":{"namespace":"shop","name":"data-db-1"}}`)
		_, err = s.prepare(model.Scale, "shop/db", "2")
		s.refused(err, "would delete claim data-db-1")
	})
}

func TestUnderAnAutoscalerOnlyTheFloorIsRaised(t *testing.T) {
	forEach(t, []subject{keda}, func(s scene) {
		_, err := s.prepare(model.Scale, path, "3")
		s.refused(err, "Ask for raise-floor")
	})
}

func TestAChangeThatAdmissionRewritesIsNotAskedFor(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		server := s.servers[kubeHost]
		s.servers[kubeHost] = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPatch {
				r.Body = io.NopCloser(strings.NewReader(`{"spec":` + s.old + `}`))
			}
			server.ServeHTTP(w, r)
		})
		_, err := s.tryFix()
		s.refused(err, "Admission rewrites")
	})
}
