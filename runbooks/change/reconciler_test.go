package change_test

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func TestAChangeOutlastsItsReconciler(t *testing.T) {
	forEach(t, subjects[7:], func(s scene) {
		id := s.inForce(time.Minute)
		s.run(50 * time.Second)
		s.is(id, model.ChangeActive)
		s.shows(s.changed)
		if s.resource == kube.Deployments {
			for key := range s.live().GetAnnotations() {
				s.expect(strings.HasPrefix(key, "argocd"), "annotation %s would be copied to the ReplicaSets", key)
			}
		}
	})
}

func TestAHoldThatWasAlreadyThereStays(t *testing.T) {
	const hold = "kustomize.toolkit.fluxcd.io/reconcile"
	forEach(t, []subject{budget.under(byFlux), budget.under(byGit)}, func(s scene) {
		s.patch(`{"metadata":{"annotations":{"` + hold + `":"disabled"}}}`)
		s.inForce(time.Minute)
		s.pass(2 * time.Minute)
		s.shows(s.old)
		s.expect(s.live().GetAnnotations()[hold] == "disabled", "the team's hold was lifted")
	})
}

func TestAnArgoHoldThatWouldBeUndoneIsLeftToAPerson(t *testing.T) {
	app := kube.Applications.Path("argocd", "shop")
	for phrase, edit := range map[string]string{
		"ApplicationSet fleet would undo": `{"metadata":{"ownerReferences":[{"kind":"ApplicationSet","name":"fleet"}]}}`,
		"argocd/root would undo":          `{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"root:argoproj.io/Application:argocd/shop"}}}`,
		"does not exist":                  "",
	} {
		forEach(t, []subject{budget.under(byArgo)}, func(s scene) {
			if edit == "" {
				s.must(s.kube.Delete(s.Context(), app))
			} else {
				s.must(s.kube.Patch(s.Context(), app, edit))
			}
			_, err := s.tryFix()
			s.refused(err, phrase)
			s.refused(err, "from minAvailable: 100% to minAvailable: 1 in Git")
		})
	}
}

func TestWhereACommitWillNotDoAHoldIsUsedFromTheStart(t *testing.T) {
	for phrase, spoil := range map[string]func(scene){
		"does not accept Sluice's token": func(s scene) {
			s.must(os.WriteFile(s.config.Clusters[0].Changes.Repositories[0].Token.File, []byte(fakegit.ReadOnlyToken), 0o600))
		},
		"injected fault":    func(s scene) { s.inject(down(gitHost)) },
		"no plain manifest": func(s scene) { s.git.Commit("Template it", map[string]string{gitFile: "name: {{ .Values.cart }}\n"}) },
	} {
		forEach(t, []subject{budget.under(byGit)}, func(s scene) {
			spoil(s)
			fix := s.fix()
			s.expect(fix.Commit == nil && fix.Hold != nil && strings.Contains(strings.Join(fix.Notes, " "), phrase), "got %+v", fix)
		})
	}
}

func TestACommitThatNeverArrivesIsTakenBack(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		c := s.proposed(time.Hour)
		s.must(s.approve(c.Request))
		s.pass(5 * time.Minute)
		s.is(c.ID, model.ChangeRestored)
		s.asItWas()
		s.said("had not reached the cluster after 1 min")
	})
}

func TestADeclinedPushEndsTheChange(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		c := s.proposed(time.Hour)
		s.git.Protect(true)
		s.must(s.approve(c.Request))
		s.pass(time.Second)
		s.is(c.ID, model.ChangeRestored)
		s.asItWas()
		s.said("protected branch")
	})
}

func TestABudgetDoesNotWaitForGit(t *testing.T) {
	for name, how := range map[string]fate{"a slow reconciler": answered, "Git down": failed, "Git hanging": hung} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{budget.under(byGit)}, func(s scene) {
				id, stale := s.inForce(time.Hour), s.git.File(gitFile)
				s.inject(func(c call) fate {
					if c.host == gitHost {
						return how
					}
					return answered
				})
				s.must(s.order(id, restoreOrder))
				s.pass(13 * time.Second)
				s.shows(s.old)
				s.inject(nil)

				s.must(fakegit.Reconcile(s.Context(), s.kube, stale))
				s.pass(time.Minute)
				s.shows(s.old)
				s.pass(2 * time.Minute)
				s.is(id, model.ChangeRestored)
				s.asItWas()
			})
		})
	}
}

func TestAnInstanceLabelMeansArgoOnlyIfTheApplicationListsTheObject(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		s.patch(`{"metadata":{"labels":{"app.kubernetes.io/instance":"shop"}}}`)
		s.expect(s.fix().Hold == nil, "it holds an Application that is not there")
		s.create(kube.Applications, "argocd", `{"metadata":{"namespace":"argocd","name":"shop"},"spec":{"syncPolicy":{"automated":{"selfHeal":true}}}}`)
		s.expect(s.fix().Hold == nil, "it holds an Application of other objects")
		s.must(s.kube.Patch(s.Context(), kube.Applications.Path("argocd", "shop"), `{"status":{"resources":[{"kind":"PodDisruptionBudget","namespace":"shop","name":"cart"}]}}`))
		s.expect(s.fix().Hold != nil, "it does not hold the Application")
	})
}

func TestReplicasAreNotLoweredAheadOfSomeonesCommit(t *testing.T) {
	for name, arrives := range map[string]bool{"that arrives": true, "that never does": false} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{deployment.under(byGit)}, func(s scene) {
				id := s.inForce(time.Hour)
				s.git.Commit("More for good", map[string]string{gitFile: s.manifest(s.theirs)})
				s.must(s.order(id, restoreOrder))
				s.pass(30 * time.Second)
				s.shows(s.changed)
				want := s.old
				if arrives {
					s.reconcile()
					want = s.theirs
				}
				s.pass(time.Minute)
				s.is(id, model.ChangeSuperseded)
				s.shows(want)
			})
		})
	}
}

func TestNothingIsCommittedForAnApplicationThatIsSyncedByHand(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		s.patch(`{"metadata":{"labels":null,"annotations":{"argocd.argoproj.io/tracking-id":"shop:policy/PodDisruptionBudget:shop/cart"}}}`)
		s.create(kube.Applications, "argocd", `{"metadata":{"namespace":"argocd","name":"shop"}}`)
		for _, c := range []struct {
			automated string
			commits   bool
		}{{"null", false}, {"{}", true}, {`{"enabled":false}`, false}} {
			s.must(s.kube.Patch(s.Context(), kube.Applications.Path("argocd", "shop"), `{"spec":{"syncPolicy":{"automated":`+c.automated+`}}}`))
			s.expect((s.fix().Commit != nil) == c.commits, "with automated: %s, got %+v", c.automated, s.fix())
		}
	})
}

func TestAValueRevertedBeforeItWasConfirmedIsNotSetAgain(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		c, next := s.proposed(time.Hour), unanswered
		s.inject(func(c call) (f fate) {
			if c.host == kubeHost && c.writes {
				f, next = next, answered
			}
			return f
		})
		s.around = func(_ call, land func()) {
			land()
			s.set(s.old)
			s.around = nil
		}
		s.must(s.approve(c.Request))
		s.pass(time.Minute)
		s.asItWas()
	})
}

func TestAHoldIsLiftedAfterItsValues(t *testing.T) {
	forEach(t, []subject{budget.under(byFlux), deployment.under(byArgo)}, func(s scene) {
		id := s.inForce(time.Hour)
		// The reconciler acts after each write, so that an early lift would let it in.
		s.around = func(c call, land func()) {
			land()
			before := s.value()
			if s.reconcile(); s.value() != before {
				s.Errorf("the reconciler got in after %s", c.what)
			}
		}
		s.must(s.order(id, restoreOrder))
		s.asItWas()
	})
}

func TestReplicasThatHaveYetToArriveStayInGitDuringADrain(t *testing.T) {
	forEach(t, []subject{deployment.under(byGit)}, func(s scene) {
		c := s.proposed(time.Hour)
		s.must(s.approve(c.Request))
		s.poolIs("Upgrading")
		s.must(s.order(c.ID, restoreOrder))
		s.pass(time.Minute)
		s.expect(s.git.File(gitFile) == s.manifest(s.changed), "Git has %s", s.git.File(gitFile))
	})
}

func TestABudgetGoesBackInGitWhileTheClusterIsOutOfReach(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		s.inForce(time.Minute)
		s.inject(down(kubeHost))
		s.run(2 * time.Minute)
		s.shows(s.old)
	})
}
