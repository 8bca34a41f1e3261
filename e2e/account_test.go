//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/app/setup"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// actAs has the bot use a service account in the namespace sluice, and returns its client.
func actAs(s *demo.Stage, name string) *kube.Client {
	var granted authenticationv1.TokenRequest
	s.Must(s.Kube.Do(s.Context(), http.MethodPost, "/api/v1/namespaces/sluice/serviceaccounts/"+name+"/token", "{}", &granted))
	account := *s.Kube
	account.Token = granted.Status.Token
	file := filepath.Join(s.Dir, name+".kubeconfig")
	s.Must(os.WriteFile(file, account.Kubeconfig(), 0o600))
	s.Config.Clusters[0].Kubernetes.Kubeconfig = file
	return &account
}

// untilKubernetes waits for setup check to say the phrase, since RBAC and admission take
// a moment to notice a change. It returns all that was said of Kubernetes.
func untilKubernetes(s *demo.Stage, phrase string) (said string) {
	s.Until("setup check says "+phrase, func() bool {
		cfg, err := config.Load(s.ConfigFile())
		s.Must(err)
		cfg.Slack.BotToken.File, said = os.DevNull, "" // Or each try would post a line.
		for _, r := range setup.Check(s.Context(), cfg, sandbox.Loopback())[1].Results {
			if strings.HasPrefix(r.Text, "Kubernetes") {
				said += fmt.Sprintln(r.Status, r.Text, r.Fix)
			}
		}
		return strings.Contains(said, phrase)
	})
	return said
}

func TestTheChartsAccountCanDoItsJobAndNothingElse(t *testing.T) {
	t.Parallel()
	plane := demotest.ControlPlane(t)
	install := func(release string, args ...string) {
		mustHelm(t, plane.KubeconfigFile, append([]string{"upgrade", "--install", release, chart, "--namespace", "sluice"}, args...)...)
	}
	story, err := demo.Find("reference")
	if err != nil {
		t.Fatal(err)
	}
	var account *kube.Client
	demotest.PlayWith(t, demo.Scenario{
		Setup: func(s *demo.Stage) {
			home := kube.Namespace("sluice")
			home.Labels = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
			s.Create(kube.Namespaces, home)
			install("sluice", append(wholeBot, "--set", "rbac.argoNamespace=sluice,backstop.schedule=0 0 1 1 *")...)
			s.Until("the bot's pod passes the restricted security standard", func() bool {
				pods, err := kube.List[corev1.Pod](s.Context(), s.Kube, kube.Pods, "sluice")
				return err == nil && len(pods) == 1
			})
			// No disk will come for it, and the bot runs in this process.
			s.Must(s.Kube.Delete(s.Context(), kube.Deployments.Path("sluice", "sluice")))

			story.Setup(s)
			account = actAs(s, "sluice")
			said := untilKubernetes(s, "the admission policy refused")
			s.Expect(!strings.Contains(said, "failed") && !strings.Contains(said, "warning"), "setup check found fault with the chart:\n%s", said)
		},
		Play: func(s *demo.Stage) {
			story.Play(s)
			for _, verb := range []string{"check", "doctor"} {
				said := s.Type(sandbox.OnCall, verb+" "+sandbox.Cluster)
				s.Expect(strings.Contains(said, "budget-too-strict") && !strings.Contains(said, "forbidden"), "%s said: %s", verb, said)
			}
			backstop(t, s)
			confined(t, s, account)

			rbacAlone := "bot.enabled=false,backstop.enabled=false"
			install("loose", "--set", rbacAlone+",policy.enabled=false")
			actAs(s, "loose")
			untilKubernetes(s, "failed Kubernetes: the API server would let Sluice change a Deployment's pods")

			install("reader", "--set", rbacAlone+",rbac.readOnly=true")
			actAs(s, "reader")
			s.Says(untilKubernetes(s, "Sluice can forecast an upgrade"), "lacks get/patch deployments.apps", "rbac.readOnly=false")

			s.Config.Clusters[0].Kubernetes.Kubeconfig = plane.KubeconfigFile
			untilKubernetes(s, "can also get/list secrets")
		},
	}, demo.Options{Cluster: plane.Client})
}

// backstop ends the bot with a change in force and Flux held off, and leaves the
// restore to the CronJob's own command, as the account.
func backstop(t *testing.T, s *demo.Stage) {
	job, err := kube.Get[batchv1.CronJob](s.Context(), s.Kube, "/apis/batch/v1/namespaces/sluice/cronjobs/sluice-backstop")
	s.Must(err)
	args := job.Spec.JobTemplate.Spec.Template.Spec.Containers[0].Args
	args[slices.Index(args, "--in-cluster")] = "--kubeconfig=" + s.Config.Clusters[0].Kubernetes.Kubeconfig
	sluice := binary(t)

	s.Must(s.Kube.Patch(s.Context(), kube.Deployments.Path(demo.Namespace, demo.Orders), `{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":"orders"}}}`))
	s.Type(sandbox.OnCall, demo.Change("scale", "4 for 1h"))
	s.Approve(s.Request("replicas: 3 → 4", "Flux"))
	s.Await("Changed Deployment")
	s.StopBot()
	run := func() *appsv1.Deployment {
		out, err := exec.CommandContext(s.Context(), sluice, args...).CombinedOutput()
		s.Expect(err == nil, "sluice %v: %v\n%s", args, err, out)
		return demo.Read[*appsv1.Deployment](s, kube.Deployments, demo.Orders)
	}
	s.Expect(*run().Spec.Replicas == 4, "the backstop undid a change before its expiry")
	s.Must(s.Kube.Patch(s.Context(), kube.Deployments.Path(demo.Namespace, demo.Orders), `{"metadata":{"labels":{"sluice/expires":"1"}}}`))
	d := run()
	s.Expect(*d.Spec.Replicas == 3 && len(d.Labels) == 1, "the backstop left %d replicas and the labels %v", *d.Spec.Replicas, d.Labels)
}

// confined tries the account on one object of each kind that it may patch.
func confined(t *testing.T, s *demo.Stage, account *kube.Client) {
	const ns = "sluice"
	ctx := s.Context()
	for _, r := range []kube.Resource{kube.ScaledObjects, kube.Applications} {
		group, version, _ := strings.Cut(r.APIVersion, "/")
		s.Must(s.Kube.Do(ctx, http.MethodPost, "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(
			`{"metadata":{"name":"%s.%s"},"spec":{"group":%[2]q,"scope":"Namespaced","names":{"plural":%[1]q,"kind":%[3]q},"versions":[{"name":%[4]q,
			"served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object","x-kubernetes-preserve-unknown-fields":true}}}]}}`, r.Name, group, r.Kind, version), nil))
	}
	for r, spec := range map[kube.Resource]string{
		kube.Quotas:        `{"hard":{"pods":"10"}}`,
		kube.Autoscalers:   `{"maxReplicas":5,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"a"}}`,
		kube.ScaledObjects: `{"scaleTargetRef":{"name":"a"}}`,
		kube.Applications:  `{"source":{"path":"a"}}`,
	} {
		object := fmt.Sprintf(`{"apiVersion":%q,"kind":%q,"metadata":{"name":"x"},"spec":%s}`, r.APIVersion, r.Kind, spec)
		s.Until("a "+r.Kind+" is made", func() bool { return s.Kube.Do(ctx, http.MethodPost, r.Path(ns), object, nil) == nil })
	}
	secrets := kube.Resource{APIVersion: "v1", Name: "secrets"}
	s.Create(secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: ns, Name: "x"}})

	deployment, budget := kube.Deployments.Path(demo.Namespace, demo.Orders), kube.Budgets.Path(demo.Namespace, demo.Orders)
	pod := s.Pods()[0].Name
	for what, err := range map[string]error{
		"read a Secret":   account.Do(ctx, http.MethodGet, secrets.Path(ns, "x"), nil, nil),
		"list Secrets":    account.Do(ctx, http.MethodGet, secrets.Path(""), nil, nil),
		"list ConfigMaps": account.Do(ctx, http.MethodGet, kube.ConfigMaps.Path("kube-system"), nil, nil),
		"delete a budget": account.Delete(ctx, budget),
		"delete a pod":    account.Delete(ctx, kube.Pods.Path(demo.Namespace, pod)),
		"evict a pod":     account.Evict(ctx, demo.Namespace, pod),
		"cordon a node":   account.Patch(ctx, kube.Nodes.Path("", s.Pods()[0].Spec.NodeName), `{"spec":{"unschedulable":true}}`),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("asked to %s, the API server said: %v", what, err)
		}
	}

	const marker = `"sluice/change":"C-1","kustomize.toolkit.fluxcd.io/reconcile":"disabled"`
	for _, c := range []struct{ path, patch, refusal string }{
		{deployment, `{"spec":{"replicas":4},"metadata":{"labels":{` + marker + `}}}`, ""},
		{budget, `{"spec":{"minAvailable":null,"maxUnavailable":1},"metadata":{"annotations":{` + marker + `}}}`, ""},
		{kube.Autoscalers.Path(ns, "x"), `{"spec":{"minReplicas":6,"maxReplicas":6}}`, ""},
		{kube.ScaledObjects.Path(ns, "x"), `{"spec":{"minReplicaCount":4}}`, ""},
		{kube.Quotas.Path(ns, "x"), `{"spec":{"hard":{"pods":"11"}}}`, ""},
		{kube.Applications.Path(ns, "x"), `{"spec":{"ignoreDifferences":[{"kind":"Deployment"}]}}`, ""},

		{deployment, `{"spec":{"template":{"spec":{"containers":[{"name":"app","image":"example.com/other"}]}}}}`, "only replicas"},
		{deployment, `{"spec":{"paused":true}}`, "only replicas"},
		{deployment, `{"spec":{"replicas":0}}`, "scale to zero"},
		{deployment, `{"metadata":{"labels":{"team":"other"}}}`, "only its own labels"},
		{deployment, `{"metadata":{"annotations":null}}`, "only its own labels"},
		{deployment, `{"metadata":{"finalizers":["example.com/keep"]}}`, "owners or finalizers"},
		{budget, `{"spec":{"selector":null}}`, "only minAvailable and maxUnavailable"},
		{kube.Autoscalers.Path(ns, "x"), `{"spec":{"scaleTargetRef":{"name":"b"}}}`, "only minReplicas"},
		{kube.ScaledObjects.Path(ns, "x"), `{"spec":{"scaleTargetRef":{"name":"b"}}}`, "only minReplicaCount"},
		{kube.Quotas.Path(ns, "x"), `{"spec":{"hard":null}}`, "what a quota limits"},
		{kube.Quotas.Path(ns, "x"), `{"spec":{"hard":{"cpu":"0"}}}`, "what a quota limits"},
		{kube.Applications.Path(ns, "x"), `{"spec":{"source":{"path":"b"}}}`, "only ignoreDifferences"},
		{kube.Applications.Path(ns, "x"), `{"operation":{"sync":{}}}`, "beside the spec"},
	} {
		err := account.Patch(ctx, c.path+"?dryRun=All", c.patch)
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s on %s: got %v, want %q", c.patch, c.path, err, c.refusal)
		}
		if err := s.Kube.Patch(ctx, c.path+"?dryRun=All", c.patch); err != nil {
			t.Errorf("the policy also binds an administrator: %v", err)
		}
	}
}
