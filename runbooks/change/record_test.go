package change_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// storeFailsAfter is the fault of a store that fails from the first call that is picked.
func storeFailsAfter(picked func(call) bool) func(call) fate {
	failing := false
	return func(c call) fate {
		if failing = failing || picked(c); failing && c.host == storeHost {
			return failed
		}
		return answered
	}
}

func TestAWriteThatWasNeverConfirmedIsStillOnRecord(t *testing.T) {
	forEach(t, []subject{budget, deployment.under(byFlux), surge}, func(s scene) {
		c := s.proposed(time.Minute)
		s.inject(storeFailsAfter(func(c call) bool { return c.writes && c.host != storeHost }))
		s.must(s.approve(c.Request))
		s.pass(10 * time.Second)
		s.shows(s.changed)
		s.stop()
		s.pass(time.Minute)
		s.inject(nil)
		s.start()
		s.pass(time.Minute)
		s.asItWas()
		s.said("C-1 was in force", "Restored ")
		s.expect(s.change(c.ID).Applied.Equal(c.Proposed), "it is recorded as applied at %v", s.change(c.ID).Applied)
	})
}

func TestACommitWhoseEntryWasLostIsRecordedByTheNextTry(t *testing.T) {
	forEach(t, []subject{budget.under(byGit)}, func(s scene) {
		c := s.proposed(time.Hour)
		s.inject(storeFailsAfter(func(c call) bool { return c.writes && c.host == gitHost }))
		s.must(s.approve(c.Request))
		s.inject(nil)
		s.run(20 * time.Second)
		s.is(c.ID, model.ChangeActive)
		s.said("minAvailable: 1 to " + gitFile)
	})
}

func TestWhatTheBackstopRestoredIsRecordedAsDoneOutside(t *testing.T) {
	forEach(t, []subject{budget, deployment}, func(s scene) {
		id := s.inForce(time.Minute)
		s.stop()
		s.pass(time.Hour)
		s.rescue(false)
		s.start()
		s.is(id, model.ChangeRestored)
		s.said("restored outside Sluice")
	})
}

func TestMoreTimeCountsOnlyIfItIsOnRecord(t *testing.T) {
	for how, want := range map[fate]model.ChangeState{failed: model.ChangeRestored, unanswered: model.ChangeActive} {
		forEach(t, []subject{budget}, func(s scene) {
			id := s.inForce(time.Minute)
			request, err := s.extend(id, time.Hour)
			s.must(err)
			// Sluice stops between the approval and the change's note of it.
			s.dieAfter(1)
			s.must(s.approve(request))
			s.stop()
			s.pass(time.Minute)
			next := how
			s.inject(func(c call) (f fate) {
				if c.host == storeHost {
					f, next = next, answered
				}
				return f
			})
			s.start()
			s.pass(time.Minute)
			s.is(id, want)
			s.expect(strings.Contains(s.trail(), "Ending C-1") != strings.Contains(s.trail(), "now lasts until"), "the record must say either that it ended or that it lasts")
		})
	}
}

func TestNoWorkloadIsCalledSettledUnseen(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		id := s.inForce(time.Hour)
		s.evictOne()
		s.must(s.order(id, restoreOrder))
		s.stop()
		s.config.Clusters[0].Name = "renamed"
		s.start()
		s.pass(time.Hour)
		s.said("Sluice cannot tell")
	})
}

func TestACommitThatReportsFailureAndLandsIsRecordedOnce(t *testing.T) {
	forEach(t, []subject{budget}, func(s scene) {
		s.inForce(time.Minute)
		// Each commit that lands wakes the change, so the fault must end for time to pass.
		lost := 0
		s.inject(func(c call) fate {
			if c.host == storeHost && lost < 5 {
				lost++
				return unanswered
			}
			return answered
		})
		s.pass(2 * time.Minute)
		s.expect(strings.Count(s.trail(), "Ending C-1") == 1 && strings.Count(s.trail(), "Restored ") == 1, "an entry is missing or repeated")
	})
}
