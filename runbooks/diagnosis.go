package runbooks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/store"
)

// Forecast diagnoses what is left of a pool's upgrade to a version.
func Forecast(snap *snapshot.Snapshot, pool model.Pool, version string) model.Forecast {
	done := map[string]bool{}
	for _, n := range snap.Pool(pool.Name) {
		if n.Version() == version {
			done[n.Name] = true
		}
	}
	return diagnose.Check(snap, diagnose.Upgrade{Pool: pool, Done: done})
}

// diagnose posts the forecast if it is news, and asks for whatever it calls for.
func (p *pass) diagnose(context.Context) error {
	f := Forecast(p.snap, p.pool, p.run.Scope.Version)
	if digest := digestOf(f); digest != p.run.Diagnosis {
		p.run.Diagnosis = digest
		if err := p.commit(p.post(f)); err != nil {
			return err
		}
	}
	fixes := f.Changes()
	for _, fix := range fixes {
		if err := change.Check(p.snap, fix); err != nil {
			return p.wait("The plan is not safe yet. %v", err)
		}
	}
	unaccepted := slices.DeleteFunc(slices.Clone(f.Remaining), func(found model.Finding) bool {
		return slices.Contains(p.run.Accepted, found.Name())
	})
	switch {
	case len(fixes) == 0 && f.DrainAfterPlan == model.Blocked && p.pool.Busy():
		// Accepting a block that is already there would not move the drain.
		return p.wait("No temporary change can safely clear this block. Repair the cause and the run goes on, or defer it.")
	case len(fixes) == 0 && len(unaccepted) == 0 && p.run.Approved:
		return p.next(model.StepMakeRoom, "nothing new needs approval.")
	}
	return p.ask(fixes, unaccepted)
}

func (p *pass) post(f model.Forecast) write {
	seen := p.seen("diagnosis")
	seen.Forecast = &f
	names := make([]string, len(f.Findings))
	for i, found := range f.Findings {
		names[i] = found.Name()
	}
	e := p.entry(model.EntryDiagnosis, "The drain of %s is %s.", f.Pool, f.Verdict)
	if len(names) > 0 {
		e.Text += " Found: " + prose.List(names, 5) + "."
	}
	e.Outcome = string(f.Verdict)
	return func(tx *store.Tx) error {
		if err := tx.AddEvidence(&seen, nil); err != nil {
			return err
		}
		e.Evidence = seen.Key
		return tx.Announce(e)
	}
}

// digestOf leaves out the numbers in the findings, which move all the time.
func digestOf(f model.Forecast) string {
	sum := sha256.New()
	fmt.Fprintln(sum, f.Pool, f.Verdict)
	for _, found := range f.Findings {
		fmt.Fprintln(sum, found.Name())
	}
	for _, fix := range f.Changes() {
		fmt.Fprintln(sum, fix.Summary)
	}
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}
