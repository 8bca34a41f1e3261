package change_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/store"
)

func TestNothingIsAppliedWithoutAnApproval(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stage(budget)
		c := s.proposed(time.Minute)
		w.must(w.order(c.ID, model.Order{Kind: model.OrderApply}))
		w.pass(59 * time.Second)
		s.asItWas()
		w.pass(2 * time.Second)
		w.is(c.ID, model.ChangeLapsed)
		w.refused(w.approve(c.Request), "lapsed")
	})
}

func TestAnApprovalIsCheckedAgainAtApply(t *testing.T) {
	rewrite := func(edit func(*model.Change)) func(scene) {
		return func(s scene) {
			c := s.change("C-1")
			edit(&c)
			s.must(s.store.Update(func(tx *store.Tx) error { return tx.PutChange(c) }))
		}
	}
	for phrase, meanwhile := range map[string]func(scene){
		"is a guest":            func(s scene) { s.outsider[sandbox.Approver] = "a guest" },
		"is deactivated":        func(s scene) { s.outsider[sandbox.OnCall] = "deactivated" },
		"not a listed approver": func(s scene) { s.config.Clusters[0].Approvals.Approvers = []string{sandbox.Manager} },
		"needs 2 approvers":     func(s scene) { s.config.Clusters[0].Approvals.Needed = 2 },
		"approved old value":    func(s scene) { s.set(`{"minAvailable":2}`) },
		"the same pods":         func(s scene) { s.set(`{"selector":{"matchExpressions":[{"key":"app","operator":"Exists"}]}}`) },
		"already carries":       func(s scene) { s.patch(`{"metadata":{"labels":{"sluice/change":"C-9.other"}}}`) },
		"Repair the workload": func(s scene) {
			s.must(s.kube.Patch(s.Context(), kube.Deployments.Path(namespace, name), `{"spec":{"replicas":3}}`))
		},
		"made again": func(s scene) {
			s.must(s.kube.Delete(s.Context(), kube.Budgets.Path(namespace, name)))
			s.must(s.kube.Create(s.Context(), kube.Budgets, kube.MinAvailable(namespace, name, "100%")))
		},
		"someone has set":     func(s scene) { s.patch(`{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/reconcile":"disabled"}}}`) },
		"other terms":         rewrite(func(c *model.Change) { c.Fix.Patches[0].Fields[0].New = model.Int(0) }),
		"for other terms":     rewrite(func(c *model.Change) { c.Fix.Hold = nil }),
		"given for other":     rewrite(func(c *model.Change) { c.Fix.Selector = model.Absent }),
		"was given for other": rewrite(func(c *model.Change) { c.Fix.Commit = &model.Commit{File: gitFile} }),
		"an earlier expiry":   rewrite(func(c *model.Change) { c.Expires = c.Expires.Add(time.Hour) }),
		"own request": func(s scene) {
			s.config.Clusters[0].Approvals.Approvers = []string{sandbox.OnCall}
			rewrite(func(c *model.Change) { c.Approvers = []model.Person{onCall} })(s)
		},
	} {
		t.Run(phrase, func(t *testing.T) {
			inWorld(t, func(w *world) {
				s := w.stage(budget.under(byFlux))
				c := s.proposed(time.Hour)
				w.inject(down(kubeHost))
				w.must(w.approve(c.Request))
				w.stop()
				meanwhile(s)
				before := s.live().GetResourceVersion()
				w.inject(nil)
				w.start()
				w.is(c.ID, model.ChangeLapsed)
				w.said(phrase)
				w.expect(s.live().GetResourceVersion() == before, "the budget was written to")
			})
		})
	}
}

func TestNothingNewIsAppliedWithoutSlackOrTheStore(t *testing.T) {
	for _, host := range []string{slackHost, storeHost} {
		for _, failFirst := range []bool{false, true} {
			inWorld(t, func(w *world) {
				s := w.stage(budget)
				c := s.proposed(time.Minute)
				// The first try stops before the record of it, or after.
				w.inject(func(c call) fate {
					if c.host == kubeHost && c.writes == failFirst {
						return failed
					}
					return answered
				})
				w.must(w.approve(c.Request))
				w.inject(down(host))
				w.pass(30 * time.Second)
				s.asItWas()
				w.inject(nil)
				w.pass(20 * time.Second)
				s.shows(s.changed)
			})
		}
	}
}

func TestMoreTimeNeedsAFreshApprovalAndReachesTheMarker(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stage(deployment)
		id := s.inForce(time.Minute)
		stamped := s.live().GetLabels()["sluice/expires"]
		request, err := w.extend(id, time.Minute)
		w.must(err)
		_, err = w.extend(id, time.Hour)
		w.refused(err, "still waiting")
		w.must(w.approve(request))
		w.expect(s.live().GetLabels()["sluice/expires"] > stamped, "the marker has the old expiry")
		w.pass(time.Minute)
		s.shows(s.changed)

		_, err = w.extend(id, 13*time.Hour)
		w.refused(err, "changes.maxDuration")
		request, err = w.extend(id, time.Hour)
		w.must(err)
		w.pass(time.Minute)
		s.asItWas()
		w.refused(w.approve(request), "lapsed")
	})
}

func TestAnApprovedKeepLeavesTheValueAndNoTrace(t *testing.T) {
	for _, of := range []subject{deployment.under(byFlux), budget.under(byGit), surge} {
		inWorld(t, func(w *world) {
			s := w.stage(of)
			id := s.inForce(20 * time.Minute)
			w.pass(11 * time.Minute)
			w.said("even if someone has since set the same value on purpose")
			w.must(w.bot.desk.Approve(w.Context(), w.keep(id), sandbox.Approver, "CHG-77"))
			w.pass(10 * time.Minute)
			w.is(id, model.ChangeKept)
			w.expect(w.entries()[len(w.entries())-1].ApprovalID == "CHG-77", "it is not kept under the Keep's own approval")
			s.shows(s.changed)
			w.expect(len(s.traces()) == 0, "left behind: %s", s.traces())
			w.expect(strings.Count(w.trail(), "expires at") == 1, "the owner was not warned exactly once")
		})
	}
}

func TestAWorkloadHasOneChangeAtATime(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stage(budget)
		s.proposed(time.Hour)
		scale, err := w.prepare(model.Scale, path, "3")
		w.must(err)
		_, err = w.ask(scale, time.Hour)
		w.refused(err, "already has change C-1")
	})
}

func TestAChangeThatCouldNotBeUndoneIsNotAskedFor(t *testing.T) {
	inWorld(t, func(w *world) {
		s, dryRuns := w.stage(budget), 0
		w.inject(func(c call) fate {
			if strings.HasPrefix(c.what, http.MethodPatch) {
				if dryRuns++; dryRuns == 2 {
					return forbidden
				}
			}
			return answered
		})
		_, err := s.tryFix()
		w.refused(err, "could not put this back")
		s.asItWas()
	})
}

func TestAStartRestoresBeforeItApplies(t *testing.T) {
	inWorld(t, func(w *world) {
		s := w.stage(quota)
		s.inForce(time.Minute)
		c := scene{w, budget}.proposed(time.Hour)
		w.inject(down(kubeHost))
		w.must(w.approve(c.Request))
		w.stop()
		w.pass(time.Minute)
		// The record of the restore is held up for a second, unless the apply gets going.
		until := time.Now().Add(time.Second)
		w.inject(func(c call) fate {
			if strings.Contains(c.what, "/namespaces/shop/poddisruptionbudgets") {
				until = time.Now()
			}
			if c.host == storeHost && time.Now().Before(until) {
				return failed
			}
			return answered
		})
		w.start()
		w.pass(poll)
		w.is(c.ID, model.ChangeActive)
		before, _, _ := strings.Cut(w.trail(), "Applying C-2")
		w.expect(strings.Contains(before, "Ending C-1"), "it applied first")
	})
}

func TestTheSameValueSetBeforeTheApprovalIsNotOurs(t *testing.T) {
	forEach(t, subjects, func(s scene) {
		c := s.proposed(time.Minute)
		if s.by == byGit { // The reconciler has yet to fetch it.
			s.git.Commit("For good", map[string]string{gitFile: s.manifest(s.changed)})
		} else {
			s.set(s.changed)
		}
		s.must(s.approve(c.Request))
		if s.by == byGit {
			s.run(2 * time.Minute)
		}
		s.pass(2 * time.Minute)
		s.shows(s.changed)
		s.is(c.ID, model.ChangeLapsed)
	})
}

func TestMoreTimeNeedsPeopleWhoCouldStillGiveIt(t *testing.T) {
	for name, meanwhile := range map[string]func(scene){
		"the requester has left":  func(s scene) { s.outsider[sandbox.OnCall] = "deactivated" },
		"it now takes two people": func(s scene) { s.config.Clusters[0].Approvals.Needed = 2 },
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{budget}, func(s scene) {
				request, err := s.extend(s.inForce(time.Minute), time.Hour)
				s.must(err)
				meanwhile(s)
				if err := s.approve(request); !model.Refused(err) {
					s.must(err)
				}
				s.pass(2 * time.Minute)
				s.asItWas()
			})
		})
	}
}

func TestMoreTimeForAChangeThatHasEndedIsRefused(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		id := s.inForce(time.Minute)
		request, err := s.extend(id, time.Hour)
		s.must(err)
		s.must(s.order(id, restoreOrder))
		s.refused(s.approve(request), "has already ended")
	})
}

func TestOneApprovalIsNeverLongerThanTheLimit(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		_, err := s.ask(s.fix(), 13*time.Hour)
		s.refused(err, "changes.maxDuration")
	})
}

func TestAnOrderThatComesDuringTheChecksStopsTheApply(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		c := s.proposed(time.Hour)
		before := s.live().GetResourceVersion()
		s.inject(func(made call) fate {
			if made.host == kubeHost {
				s.must(s.store.Update(func(tx *store.Tx) error {
					return tx.ReplaceOrder(c.ID, model.Order{Kind: model.OrderRestore, Reason: "Stop."})
				}))
			}
			return answered
		})
		s.must(s.approve(c.Request))
		s.is(c.ID, model.ChangeLapsed)
		s.expect(s.live().GetResourceVersion() == before, "the budget was written to")
	})
}

func TestNoHoldIsSetUnderAnApprovalThatNoLongerStands(t *testing.T) {
	forEach(t, []subject{budget.under(byArgo), budget.under(byGit), surge}, func(s scene) {
		c := s.proposed(time.Hour)
		// The first try gets as far as the marker.
		s.inject(func(c call) fate {
			if c.writes && c.host != storeHost && !strings.Contains(c.what, "poddisruptionbudgets") {
				return failed
			}
			return answered
		})
		s.must(s.approve(c.Request))
		s.stop()
		s.outsider[sandbox.Approver] = "deactivated"
		s.around = func(c call, land func()) {
			if land(); !strings.Contains(c.what, "poddisruptionbudgets") {
				s.Errorf("it sent %s", c.what)
			}
		}
		s.inject(nil)
		s.start()
		s.pass(5 * time.Minute)
		s.is(c.ID, model.ChangeRestored)
		s.asItWas()
	})
}

func TestARestoreOutranksAnAmendmentThatHasYetToTakeEffect(t *testing.T) {
	for name, ask := range map[string]func(s scene, id string) string{
		"more time that is approved": func(s scene, id string) string {
			request, err := s.extend(id, time.Hour)
			s.must(err)
			s.dieAfter(1)
			return request
		},
		"a Keep that the change has noted": func(s scene, id string) string {
			defer s.dieAfter(2)
			return s.keep(id).ID
		},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, []subject{budget}, func(s scene) {
				id := s.inForce(time.Hour)
				s.must(s.approve(ask(s, id)))
				s.stop()
				s.must(s.store.Update(func(tx *store.Tx) error { return tx.ReplaceOrder(id, restoreOrder) }))
				s.start()
				s.asItWas()
				s.expect(!strings.Contains(s.trail(), "now lasts until"), "it promised more time")
			})
		})
	}
}
