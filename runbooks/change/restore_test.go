package change_test

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

var restoreOrder = model.Order{Kind: model.OrderRestore}

func forEach(t *testing.T, all []subject, test func(scene)) {
	for _, of := range all {
		t.Run(of.name, func(t *testing.T) { inWorld(t, func(w *world) { test(w.stage(of)) }) })
	}
}

// The time is virtual, so this holds on any machine.
func TestARestoreStartsWithinFiveSecondsWithoutSlackOrTheStore(t *testing.T) {
	forEach(t, subjects, func(s scene) {
		id := s.inForce(time.Minute + 4*time.Second) // Between two polls, so that only the sweep is in time.
		s.inject(down(slackHost, storeHost))
		s.pass(time.Until(s.change(id).Expires) - time.Second)
		s.shows(s.changed)
		s.pass(5 * time.Second)
		if s.by == byGit {
			s.reconcile()
		}
		s.shows(s.old)
		s.pass(15 * time.Second)
		s.asItWas()

		// The restore is done, so the same value set on purpose now stays.
		s.set(s.changed)
		s.pass(time.Minute)
		s.inject(nil)
		s.pass(time.Minute)
		s.shows(s.changed)
		s.is(id, model.ChangeRestored)
		s.said("Ending C-1. It expired.", "Restored ")
	})
}

func TestACallThatHangsDoesNotHoldUpTheExpiry(t *testing.T) {
	forEach(t, []subject{budget, surge}, func(s scene) {
		expires := s.change(s.inForce(21 * time.Second)).Expires
		s.inject(func(call) fate {
			if time.Now().Before(expires) {
				return hung
			}
			return answered
		})
		s.pass(time.Until(expires) + 2*time.Second)
		s.shows(s.old)
	})
}

func TestWhatSomeoneElseHasSetIsLeftAlone(t *testing.T) {
	forEach(t, subjects, func(s scene) {
		id := s.inForce(time.Minute)
		s.set(s.theirs)
		s.pass(2 * time.Minute)
		s.is(id, model.ChangeSuperseded)
		s.shows(s.theirs)
		s.expect(len(s.traces()) == 0, "left behind: %s", s.traces())
		s.said("not as it was")
	})
}

func TestARevertedValueIsNeverSetAgain(t *testing.T) {
	forEach(t, subjects, func(s scene) {
		id := s.inForce(time.Hour)
		s.set(s.old)
		s.run(2 * time.Minute)
		s.is(id, model.ChangeRestored)
		s.asItWas()
		s.expect(s.change(id).Outside, "it is not marked as done outside Sluice")
	})
}

func TestAStrippedMarkerIsStampedAgain(t *testing.T) {
	forEach(t, []subject{budget, deployment}, func(s scene) {
		id := s.inForce(time.Hour)
		s.strip()
		s.pass(poll)
		s.expect(strings.HasPrefix(s.live().GetLabels()["sluice/change"], id), "the marker is gone")
		s.strip()
		s.must(s.order(id, restoreOrder))
		s.asItWas()
	})
}

func TestABackupRestoresOnlyWhatStillHasItsMarker(t *testing.T) {
	forEach(t, []subject{budget, budget.under(byGit)}, func(s scene) {
		id := s.inForce(time.Hour)
		s.strip()
		s.must(s.order(id, model.Order{Kind: model.OrderRestore, MarkedOnly: true}))
		s.run(time.Minute)
		s.is(id, model.ChangeSuperseded)
		s.shows(s.changed)
	})
}

func TestALatePatchIsWaitedFor(t *testing.T) {
	forEach(t, []subject{budget, deployment.under(byArgo), surge}, func(s scene) {
		c, sent := s.proposed(time.Hour), false
		s.inject(func(c call) fate {
			// Under Argo CD it is the hold that comes late.
			switch {
			case !c.writes || c.host == storeHost || s.by == byArgo && !strings.Contains(c.what, "argocd"):
				return answered
			case sent:
				return failed
			}
			sent = true
			return late
		})
		s.must(s.approve(c.Request))
		s.inject(nil)
		s.must(s.order(c.ID, restoreOrder))
		s.pass(time.Minute)
		s.is(c.ID, model.ChangeRestored)
		s.asItWas()
	})
}

func TestOnlyABudgetGoesBackDuringADrain(t *testing.T) {
	for _, state := range []string{"Upgrading", "Canceling"} {
		forEach(t, []subject{budget, deployment, deployment.under(byGit), keda, quota, surge}, func(s scene) {
			id := s.inForce(time.Minute)
			s.poolIs(state)
			s.run(2 * time.Minute)
			if s.kind == model.RelaxBudget {
				s.asItWas()
				return
			}
			s.shows(s.changed)
			s.said("until AKS has finished")
			s.expect(!s.change(id).Overdue(time.Now()), "it is overdue already")
			s.pass(model.RestoreGrace)
			s.said("is not restored")
			s.poolIs("Succeeded")
			s.run(time.Minute)
			s.asItWas()
		})
	}
}

func TestWithoutAzureTheNodesSayWhenADrainIsOver(t *testing.T) {
	forEach(t, []subject{deployment}, func(s scene) {
		s.inForce(time.Minute)
		s.inject(down(azureHost))
		s.cordon(true)
		s.pass(time.Hour)
		s.shows(s.changed)
		s.cordon(false)
		s.pass(time.Minute)
		s.asItWas()
	})
}

func (w *world) cordon(on bool) {
	pool := w.pool()
	w.must(w.kube.Patch(w.Context(), kube.Nodes.Path("", pool.Node(0).Name), map[string]map[string]bool{"spec": {"unschedulable": on}}))
}

func TestAHaltedPoolIsNotResumedByARestore(t *testing.T) {
	forEach(t, []subject{surge}, func(s scene) {
		id := s.inForce(time.Minute)
		s.poolIs("Failed")
		s.pass(5 * time.Minute)
		s.expect(s.pool().Puts == 1 && s.change(id).Parked, "%d PUTs, and %+v", s.pool().Puts, s.change(id))
		s.poolIs("Succeeded")
		s.pass(time.Minute)
		s.asItWas()
	})
}

func TestAQuotaGoesBackOnceItsUseFits(t *testing.T) {
	use := func(s scene, cpu string) { s.patch(`{"status":{"used":{"cpu":"` + cpu + `"}}}`) }
	forEach(t, []subject{quota}, func(s scene) {
		s.inForce(time.Minute)
		use(s, "1500m")
		s.pass(2 * time.Minute)
		s.shows(s.changed)
		use(s, "1000m")
		s.pass(poll)
		s.asItWas()

		use(s, "1200m")
		s.inForce(time.Minute)
		s.pass(2 * time.Minute)
		s.asItWas()
		s.said("The old quota is below what already runs")
	})
}

// openRun stores a run, as the runbook would.
func (w *world) openRun() model.Run {
	run := model.Run{Cluster: sandbox.Cluster, Scope: model.Scope{Window: model.Window{Start: time.Now(), End: time.Now().Add(time.Hour)}}}
	w.must(w.store.Update(func(tx *store.Tx) error { return tx.AddRun(&run) }))
	return run
}

func TestARunsChangesGoBackInOrder(t *testing.T) {
	forEach(t, []subject{quota}, func(s scene) {
		r := model.Request{Run: s.openRun().ID, Requester: onCall, Lapses: time.Now().Add(time.Minute)}
		var plan []model.Change
		for _, of := range []subject{surge, quota, deployment} {
			plan = append(plan, model.Change{Fix: scene{s.world, of}.fix(), Expires: r.Lapses})
		}
		s.must(s.store.Update(func(tx *store.Tx) error { return approval.Ask(tx, s.bot.site.Cluster, &r, plan) }))
		s.must(s.approve(r.ID))
		s.pass(poll)
		s.asItWas()
		for _, c := range plan {
			s.must(s.order(c.ID, model.Order{Kind: model.OrderApply}))
		}
		s.inject(func(c call) fate {
			if c.writes && strings.Contains(c.what, "deployments") {
				return failed
			}
			return answered
		})
		s.pass(3 * time.Minute)
		s.said("C-1 is waiting to be restored. It goes back after C-2", "C-2 is waiting to be restored. It goes back after C-3")
		s.inject(nil)
		s.pass(time.Minute)
		s.expect(s.change("C-3").Closed.Before(s.change("C-1").Closed) && len(s.openChanges()) == 0, "the order is wrong")
	})
}

func TestAChangeMadeDuringARunEndsWithIt(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		run, c := s.openRun(), s.change(s.inForce(time.Hour))
		c.During, run.Decision.Outcome = run.ID, model.Deferred
		s.must(s.store.Update(func(tx *store.Tx) error { return tx.PutChange(c) }))
		s.pass(time.Second)
		s.must(s.store.Update(func(tx *store.Tx) error { return tx.PutRun(run) }))
		s.pass(2 * time.Second)
		s.asItWas()
	})
}

func TestARefusedRestoreGetsLouderAndNeverGivesUp(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		id := s.inForce(time.Minute)
		s.inject(func(c call) fate {
			if c.host == kubeHost && c.writes {
				return forbidden
			}
			return answered
		})
		s.pass(70 * time.Minute)
		alarms := slices.DeleteFunc(s.entries(), func(e model.Entry) bool { return e.Kind != model.EntryAlarm })
		s.expect(len(alarms) == 4, "%d alarms, want one at once and after 15, 30 and 60 minutes", len(alarms))
		s.expect(slices.Equal(alarms[0].Notify, []string{sandbox.OnCall}) && slices.Contains(alarms[1].Notify, sandbox.Manager), "told: %v, then %v", alarms[0].Notify, alarms[1].Notify)
		s.said(`kubectl -n shop patch poddisruptionbudget 'cart' --type merge -p '{"spec":{"minAvailable":"100%"}}'`)
		s.expect(s.change(id).Overdue(time.Now()), "it is not overdue")
		s.inject(nil)
		s.pass(16 * time.Second)
		s.asItWas()
	})
}

func TestABudgetThatWouldGiveAwayMoreGoesBack(t *testing.T) {
	for phrase, edit := range map[string][2]string{
		"has grown from 2 to 5": {kube.Deployments.Path(namespace, name), `{"spec":{"replicas":5}}`},
		"selector has changed":  {kube.Budgets.Path(namespace, name), `{"spec":{"selector":{"matchLabels":{"app":"other"}}}}`},
	} {
		forEach(t, []subject{budget}, func(s scene) {
			s.inForce(time.Hour)
			s.must(s.kube.Patch(s.Context(), edit[0], edit[1]))
			s.pass(poll)
			s.asItWas()
			s.said(phrase)
		})
	}
}

func (w *world) evictOne() {
	pods, err := kube.List[struct{ Metadata struct{ Name string } }](w.Context(), w.kube, kube.Pods, namespace)
	w.must(err)
	w.must(w.kube.Evict(w.Context(), namespace, pods[0].Metadata.Name))
}

func TestRestoredAndSettledAreReportedApart(t *testing.T) {
	for _, recovers := range []bool{true, false} {
		forEach(t, []subject{budget}, func(s scene) {
			id := s.inForce(time.Hour)
			s.evictOne()
			s.must(s.order(id, restoreOrder))
			s.pass(time.Minute)
			s.is(id, model.ChangeRestored)
			s.expect(!strings.Contains(s.trail(), "settled"), "it spoke too soon")
			if s.restart(); recovers {
				s.ready()
			}
			s.pass(10 * time.Minute)
			s.said(map[bool]string{true: "shop/cart has settled", false: "has not settled. Budget shop/cart counts 1 Ready and asks for 2"}[recovers])
		})
	}
}

func TestABudgetGoesBackOnceItWouldLetEveryPodGo(t *testing.T) {
	swap := subjects[slices.IndexFunc(subjects, func(s subject) bool { return s.typed == "maxUnavailable=1" })]
	forEach(t, []subject{swap}, func(s scene) {
		s.inForce(time.Hour)
		s.scaleTo("1")
		s.pass(poll)
		s.asItWas()
		s.said("has shrunk from 2 replicas to 1")
	})
}

func TestTheCommandForASurgePutsBothSettingsBack(t *testing.T) {
	forEach(t, []subject{surge}, func(s scene) {
		s.setPool(func(p *fakeazure.Pool) { p.MaxSurge, p.MaxUnavailable = "0", "1" })
		s.inForce(time.Minute)
		s.inject(func(c call) fate {
			if c.host == azureHost && c.writes {
				return forbidden
			}
			return answered
		})
		s.pass(2 * time.Minute)
		s.said("--max-surge '0' --max-unavailable '1'")
	})
}

func TestAnEditBetweenTheReadAndTheWriteIsLeftAlone(t *testing.T) {
	forEach(t, []subject{budget, deployment}, func(s scene) {
		id := s.inForce(time.Minute)
		var once sync.Once
		s.inject(func(c call) fate {
			if c.host == kubeHost && c.writes {
				once.Do(func() { s.set(s.theirs) })
			}
			return answered
		})
		s.pass(2 * time.Minute)
		s.shows(s.theirs)
		s.is(id, model.ChangeSuperseded)
	})
}

func TestTheNewValuesAreNotOursOnAnotherObjectOrUnderAnotherMarker(t *testing.T) {
	for name, meanwhile := range map[string]func(scene){
		"made again": func(s scene) {
			s.must(s.kube.Delete(s.Context(), kube.Budgets.Path(namespace, name)))
			s.must(s.kube.Create(s.Context(), kube.Budgets, kube.MinAvailable(namespace, name, "1")))
		},
		"marked": func(s scene) { s.patch(`{"metadata":{"labels":{"sluice/change":"C-9.other"}}}`) },
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{budget}, func(s scene) {
				id := s.inForce(time.Minute)
				meanwhile(s)
				s.pass(2 * time.Minute)
				s.shows(s.changed)
				s.is(id, model.ChangeSuperseded)
			})
		})
	}
}

func TestAnUndoThatAdmissionRewritesIsNotTakenForDone(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		id := s.inForce(time.Minute)
		s.around = func(_ call, land func()) { land(); s.set(s.changed) }
		s.pass(2 * time.Minute)
		s.is(id, model.ChangeRestoring)
		s.said("again straight after it was put back")
	})
}

func TestADrainThatBeganSinceTheLastReadingHoldsTheReplicas(t *testing.T) {
	forEach(t, []subject{deployment}, func(s scene) {
		id := s.inForce(time.Hour)
		_, _, err := s.bot.site.Azure.RecentPools(s.Context(), poll)
		s.must(err)
		s.poolIs("Upgrading")
		s.must(s.order(id, restoreOrder))
		s.shows(s.changed)
	})
}

// inRun has the subject's change made by a run, and returns its ID.
func (s scene) inRun(length time.Duration, meanwhile func()) string {
	r := model.Request{Run: s.openRun().ID, Requester: onCall, Lapses: time.Now().Add(time.Minute)}
	plan := []model.Change{{Fix: s.fix(), Owner: onCall, Expires: time.Now().Add(length)}}
	s.must(s.store.Update(func(tx *store.Tx) error { return approval.Ask(tx, s.bot.site.Cluster, &r, plan) }))
	s.must(s.approve(r.ID))
	meanwhile()
	s.must(s.order(plan[0].ID, model.Order{Kind: model.OrderApply}))
	s.is(plan[0].ID, model.ChangeActive)
	return plan[0].ID
}

func TestASurgeThatTheRunsPutCarriesLateGoesBack(t *testing.T) {
	forEach(t, []subject{surge}, func(s scene) {
		id := s.inRun(time.Hour, func() { s.poolIs("Failed") })
		s.must(s.order(id, restoreOrder))
		s.pass(lateness)
		s.setPool(func(p *fakeazure.Pool) { p.MaxSurge, p.State = s.changed, "Succeeded" })
		s.pass(time.Minute)
		s.is(id, model.ChangeRestored)
		s.asItWas()
	})
}

func TestARunsChangeWarnsOnlyIfItEndsBeforeTheWindow(t *testing.T) {
	for length, warned := range map[time.Duration]bool{30 * time.Minute: true, time.Hour: false} {
		forEach(t, []subject{budget}, func(s scene) {
			s.inRun(length, func() {})
			s.pass(length - time.Minute)
			last := s.entries()[len(s.entries())-1]
			extend := slices.ContainsFunc(last.Offers, func(o model.Offer) bool { return o.Label == "Extend" })
			s.expect(strings.Contains(last.Text, "expires at") == warned && extend == warned, "after %v it offers %v", length, last.Offers)
		})
	}
}

func TestALatePushIsWaitedFor(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		c, next := s.proposed(time.Hour), late
		s.inject(func(c call) (f fate) {
			if c.host == gitHost && c.writes {
				f, next = next, failed
			}
			return f
		})
		s.must(s.approve(c.Request))
		s.must(s.order(c.ID, restoreOrder))
		s.inject(nil)
		s.pass(5 * time.Minute)
		s.is(c.ID, model.ChangeRestored)
		s.expect(len(s.git.Log()) == 3, "Git has %q", s.git.Log())
		s.asItWas()
	})
}

// This cluster keeps no managedFields, so the test writes what a server would.
func TestTheFieldGoesBackToItsOwner(t *testing.T) {
	forEach(t, []subject{deployment}, func(s scene) {
		ownedBy := func(manager string) {
			s.patch(`{"metadata":{"managedFields":[{"manager":"` + manager + `","operation":"Apply","fieldsV1":{"f:spec":{"f:replicas":{}}}}]}}`)
		}
		ownedBy("team")
		id := s.inForce(time.Hour)
		ownedBy("sluice")
		s.must(s.order(id, restoreOrder))
		owners := s.live().GetManagedFields()
		s.expect(len(owners) == 1 && owners[0].Manager == "team", "the field's owners are %v", owners)
	})
}
