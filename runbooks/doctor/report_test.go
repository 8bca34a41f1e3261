package doctor_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/runbooks/doctor"
)

func lines(findings []*doctor.Finding) (text string) {
	for _, f := range findings {
		text += line(f)
	}
	return text
}

func TestASoundClusterHasNoFindings(t *testing.T) {
	r := doctor.Examine(build(func(w *world) {
		w.pool("user", 3, "")
		w.status(3, 1, 5)
		w.limitRange("shop/defaults", "memory=64Mi", "memory=128Mi")
		w.quota("shop/compute", "pods=20", "pods=3")
		w.app("shop/cart", 3, asks("cpu=1 memory=9Gi", "memory=9Gi")).budget("2", 1).uses(use("app", 700, 8000)).hpa(3, 5).metric("cpu", 80, "700m")
	}), "")
	if len(r.Findings)+len(r.NotRun) > 0 {
		t.Errorf("%s%v", lines(r.Findings), r.NotRun)
	}
}

func troubled(w *world) {
	w.pool("user", 3, "")
	w.status(3, 1, 3, backoff...)
	w.app("batch/scraper", 2, asks("", ""))
	w.app("batch/indexer", 3, asks("", ""))
	w.app("shop/cart", 3).budget("3", 0)
}

func TestFindingsAreWorstFirstAndGroupedByCause(t *testing.T) {
	r := doctor.Examine(build(troubled), "")
	inOrder(t, lines(r.Findings), "too-few-replicas blocks PodDisruptionBudget/shop/cart … scale-up-backoff … best-effort advice Deployment/batch/indexer … best-effort advice Deployment/batch/scraper")
	seen := map[model.Code]bool{}
	for _, g := range r.Groups() {
		if seen[g.Code] || g.Title == string(g.Code) {
			t.Errorf("%s is in two groups, or has no title", g.Code)
		}
		seen[g.Code] = true
	}
}

func TestANamespaceShowsItsOwnTroubleAndThatOfItsNodes(t *testing.T) {
	text := lines(doctor.Examine(build(troubled), "shop").Findings)
	inOrder(t, text, "too-few-replicas … scale-up-backoff")
	if strings.Contains(text, "batch") {
		t.Error(text)
	}
}

func TestAcceptedFindingsAreSetAsideWithTheirReason(t *testing.T) {
	in := build(troubled)
	in.Accept = []config.Accept{{Code: "best-effort", Object: "deployment/batch/scr*", Reason: "It gives way."}, {Code: "best-efort", Reason: "A slip."}}
	r := doctor.Examine(in, "")
	if len(r.Accepted) != 1 || r.Accepted[0].Object.Name != "scraper" || r.Accepted[0].Reason != "It gives way." {
		t.Errorf("accepted: %+v", r.Accepted)
	}
	if left := r.Only("best-effort").Findings; len(left) != 1 || left[0].Object.Name != "indexer" {
		t.Errorf("left: %s", lines(left))
	}
	inOrder(t, fmt.Sprint(r.Notes), `has no effect … "best-efort". Did you mean best-effort?`)
}

func TestChecksThatCouldNotRunAreNamed(t *testing.T) {
	in := build(troubled)
	in.Missing = map[doctor.Source]string{doctor.AutoscalerStatus: "forbidden"}
	r := doctor.Examine(in, "")
	want := []doctor.Gap{{Source: doctor.AutoscalerStatus, Reason: "forbidden", Skipped: []string{"autoscaler health"}, Partial: []string{"Pending pods", "idle nodes"}}}
	if diff := cmp.Diff(want, r.NotRun); diff != "" || len(r.Only("scale-up-backoff").Findings) > 0 {
		t.Error(diff, lines(r.Findings))
	}
}

func TestTheRunbookIsToldOnlyWhatBearsOnIt(t *testing.T) {
	floor := func(w *world) scaler { return w.app("shop/cart", 2).budget("2", 0).hpa(2, 5) }
	for _, r := range []row{
		{"a raised floor comes back", func(w *world) { floor(w).down(600) }, "hpa-floor-under-budget … hpa-comes-back … back at 2 within 10 min of the restore, and the extra pods are gone up to 30 s later."},
		{"memory keeps it up", func(w *world) { floor(w).metric("memory", 80, "89Mi") }, "hpa-comes-back … holds it at 3, so it will not return to 2"},
		{"it cannot read its metrics", func(w *world) { floor(w).condition("ScalingActive", "False", "FailedGetResourceMetric", "") }, "stays at 3 until it can"},
		{"a frozen namespace", func(w *world) { w.app("shop/cart", 3).budget("2", 1); w.quota("shop/compute", "limits.cpu=8", "") }, "quota-freezes-namespace"},
		{"nothing blocks", func(w *world) { w.app("shop/cart", 3).budget("2", 1).hpa(2, 5).down(600) }, ""},
	} {
		t.Run(r.name, func(t *testing.T) {
			in := build(func(w *world) { w.pool("user", 3, ""); w.app("batch/scraper", 3, asks("", "")); r.world(w) })
			text := ""
			for _, f := range doctor.Explain(in.Snap, diagnose.Check(in.Snap, diagnose.Upgrade{Pool: model.Pool{Name: "user"}}), now) {
				if text += line(&doctor.Finding{Finding: f}); f.Effect != model.Advice || r.want == "" || strings.Contains(text, "scraper") {
					t.Fatalf("told: %s", text)
				}
			}
			inOrder(t, text, r.want)
		})
	}
}

func TestTheReferencePageListsEveryCause(t *testing.T) {
	page, err := os.ReadFile("../../docs/checks.md")
	if err != nil {
		t.Fatal(err)
	}
	var got, want []string
	for line := range strings.Lines(string(page)) {
		// A cause's row is code, title, check, and when it is found.
		if cells := strings.Split(line, " | "); len(cells) == 4 && strings.HasPrefix(line, "| `") {
			got = append(got, strings.Join(cells[:3], " | "))
		}
	}
	for _, cause := range doctor.Causes() {
		name := "runs only"
		for _, check := range doctor.Checks {
			if slices.Contains(check.Causes, cause) {
				name = check.Name
			}
		}
		want = append(want, fmt.Sprintf("| `%s` | %s | %s", cause.Code, cause.Title, name))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("docs/checks.md (-want +got):\n%s", diff)
	}
}

// strain leaves no CPU free, and has every other workload outrank the rest.
func strain(objects []snapshot.Object) {
	requested := map[string]*resource.Quantity{}
	for _, o := range objects {
		if p, ok := o.(*corev1.Pod); ok {
			if requested[p.Spec.NodeName] == nil {
				requested[p.Spec.NodeName] = &resource.Quantity{}
			}
			for _, c := range p.Spec.Containers {
				requested[p.Spec.NodeName].Add(*c.Resources.Requests.Cpu())
			}
			p.Spec.Priority = new(int32(p.OwnerReferences[0].UID[0] % 2))
		}
	}
	for _, o := range objects {
		if n, ok := o.(*corev1.Node); ok {
			n.Status.Allocatable[corev1.ResourceCPU] = *requested[n.Name]
		}
	}
}

func BenchmarkExamine(b *testing.B) {
	for _, name := range []string{"roomy", "full"} {
		var objects []snapshot.Object
		for _, o := range (bulk.Cluster{Nodes: 1000, Seed: 1, Style: bulk.Rules}).Objects() {
			objects = append(objects, o)
		}
		if name == "full" {
			strain(objects)
		}
		in := doctor.Input{Snap: snapshot.Of(objects...), Now: now}
		b.Run(name+"/every check", func(b *testing.B) {
			var r doctor.Report
			for b.Loop() {
				r = doctor.Examine(in, "")
			}
			b.ReportMetric(float64(len(r.Findings)), "findings")
		})
		b.Run(name+"/one forecast", func(b *testing.B) {
			for b.Loop() {
				diagnose.Check(in.Snap, diagnose.Upgrade{Pool: model.Pool{Name: bulk.Pool}})
			}
		})
	}
}
