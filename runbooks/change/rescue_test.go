package change_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func marked() []subject {
	return slices.DeleteFunc(slices.Clone(subjects), func(s subject) bool { return s.kind == model.SetSurge || s.by == byGit })
}

func TestMarkersAloneRestoreEveryKind(t *testing.T) {
	forEach(t, marked(), func(s scene) {
		id := s.inForce(time.Hour)
		s.stop()
		s.cordon(true)
		if said := s.rescue(false); s.kind != model.RelaxBudget {
			s.shows(s.changed)
			s.expect(strings.Contains(said[0], "is cordoned"), "it said %q", said)
			s.cordon(false)
			s.rescue(false)
		}
		s.asItWas()
		s.start()
		s.pass(time.Minute)
		s.asItWas()
		s.is(id, model.ChangeRestored)
		s.said("restored outside Sluice")
	})
}

// loseDatabase starts Sluice on an empty database, which makes it another install.
func (w *world) loseDatabase() {
	w.stop()
	w.must(w.store.Close())
	w.openStore(w.TempDir())
	w.start()
}

func TestAnotherInstallsMarkerIsAdoptedOnlyOnceItIsOverdue(t *testing.T) {
	forEach(t, []subject{budget.under(byArgo), deployment.under(byFlux)}, func(s scene) {
		s.inForce(10 * time.Minute)
		s.loseDatabase()
		s.pass(24 * time.Minute)
		s.shows(s.changed)
		s.pass(7 * time.Minute)
		s.asItWas()
		s.said("of which Sluice has no open record", "Restored ")
	})
}

func TestOurOwnForgottenMarkerIsAdoptedAtOnce(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		id := s.inForce(time.Hour)
		live := s.live()
		s.must(s.order(id, restoreOrder))
		s.must(s.kube.Patch(s.Context(), kube.Budgets.Path(namespace, name), map[string]any{
			"metadata": map[string]any{"labels": live.GetLabels(), "annotations": live.GetAnnotations()}, "spec": live.Object["spec"],
		}))
		s.restart()
		s.asItWas()
		s.is("C-2", model.ChangeRestored)
	})
}

func TestAMarkerIsNoAuthorityToPush(t *testing.T) {
	forEach(t, []subject{deployment.under(byGit)}, func(s scene) {
		s.inForce(time.Minute)
		s.loseDatabase()
		s.pass(30 * time.Minute)
		said := s.rescue(true)
		s.expect(len(s.git.Log()) == 2 && strings.Contains(said[0], "Set replicas: 2 there again"), "Git has %q, and it said %q", s.git.Log(), said)
		s.expect(strings.Count(s.trail(), "committed to Git") == 1, "the channel was not told exactly once")
		s.set(s.old)
		s.rescue(true)
		s.asItWas()
	})
}

func TestAForgedMarkerChangesNothing(t *testing.T) {
	const field = `{"path":["spec","minAvailable"],"old":1,"new":"100%"}`
	for name, undo := range map[string]string{
		"another field":  `{"uid":"UID","fields":[{"path":["spec","selector"],"old":null,"new":{"matchLabels":{"app":"cart"}}}]}`,
		"metadata":       `{"uid":"UID","fields":[{"path":["metadata","minAvailable"],"old":1,"new":null}]}`,
		"a short path":   `{"uid":"UID","fields":[{"path":[]}]}`,
		"an odd value":   `{"uid":"UID","fields":[{"path":["spec","minAvailable"],"old":{"a":1},"new":"100%"}]}`,
		"no fields":      `{"uid":"UID"}`,
		"another object": `{"uid":"other","fields":[` + field + `]}`,
		"another hold":   `{"uid":"UID","fields":[` + field + `],"hold":{"key":"team/lock"}}`,
		"a held pod":     `{"uid":"UID","fields":[` + field + `],"hold":{"application":"Pod/shop/cart"}}`,
		"no JSON":        `{`,
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{budget}, func(s scene) {
				s.patch(fmt.Sprintf(`{"metadata":{"labels":{"sluice/change":"C-1.%s","sluice/expires":"1"},"annotations":{"sluice/undo":%q}}}`,
					s.store.Install(), strings.Replace(undo, "UID", string(s.live().GetUID()), 1)))
				before := s.live().GetResourceVersion()
				s.restart()
				said := s.rescue(true)
				s.expect(strings.Contains(said[0], "left alone") && s.live().GetResourceVersion() == before, "it said %q", said)
			})
		})
	}
}

func TestAMarkerOfACommitThatHasYetToArrivePointsToGit(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		s.must(s.approve(s.proposed(time.Hour).Request))
		s.stop()
		said := s.rescue(false)
		s.expect(strings.Contains(said[0], "look that Git has minAvailable: 100%"), "it said %q", said)
	})
}

func TestMarkersAloneDoNoHarm(t *testing.T) {
	for phrase, meanwhile := range map[string]func(scene){
		"fits the old quota": func(s scene) { s.patch(`{"status":{"used":{"cpu":"1500m"}}}`) },
		"part upgraded": func(s scene) {
			pool := s.pool()
			s.must(s.kube.Patch(s.Context(), kube.Nodes.Path("", pool.Node(0).Name), `{"metadata":{"labels":{"kubernetes.azure.com/node-image-version":"next"}}}`))
		},
	} {
		forEach(t, []subject{quota}, func(s scene) {
			s.inForce(time.Hour)
			s.stop()
			meanwhile(s)
			said := s.rescue(false)
			s.expect(strings.Contains(said[0], phrase), "it said %q", said)
			s.shows(s.changed)
		})
	}
}

func TestAHoldThatTheMarkerCannotNameIsNotLeftInSilence(t *testing.T) {
	forEach(t, []subject{deployment.under(byArgo)}, func(s scene) {
		app := strings.Repeat("long-", 12) + "app"
		s.create(kube.Applications, "argocd", `{"metadata":{"namespace":"argocd","name":"`+app+`"},"spec":{"syncPolicy":{"automated":{"selfHeal":true}}}}`)
		s.patch(`{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"` + app + `:apps/Deployment:shop/cart"}}}`)
		s.inForce(time.Hour)
		s.stop()
		said := s.rescue(false)
		s.shows(s.old)
		s.expect(strings.Contains(said[0], "ignoreDifferences"), "it said %q", said)
	})
}

func TestAMarkerKnowsOfAQuotaThatWasAlreadyTooSmall(t *testing.T) {
	forEach(t, []subject{quota}, func(s scene) {
		s.patch(`{"status":{"used":{"cpu":"1200m"}}}`)
		s.inForce(time.Hour)
		s.stop()
		s.rescue(false)
		s.asItWas()
	})
}
