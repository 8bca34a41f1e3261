package runbooks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/doctor"
	"github.com/sluice/sluice/store"
)

// diagnose posts each forecast that is news, and asks for whatever is not yet approved.
func (p *pass) diagnose(ctx context.Context) error {
	if p.resting() {
		return nil
	}
	forecasts, err := p.forecasts(ctx)
	if err != nil {
		return err
	}
	for _, f := range forecasts {
		if err := p.post(f); err != nil {
			return err
		}
	}
	inHand := forecasts[0]
	if err := p.inheritBlock(inHand); err != nil {
		return err
	}
	p.run.Examined, p.run.Operation.Minutes, p.run.Needed = time.Now().UTC(), inHand.Minutes, nil
	for _, fix := range inHand.Changes() {
		p.run.Needed = append(p.run.Needed, fixDigest(fix))
	}
	if stuck := p.run.Block.Node != "" || p.upgrading() && !p.run.Approved; stuck && len(p.run.Needed) == 0 && inHand.DrainAfterPlan == model.Blocked {
		// Accepting a block that is already there would not move the drain.
		return p.hold("block", "No temporary change can safely clear this block. Repair the cause and the run goes on, or defer it.")
	}
	for _, f := range forecasts {
		// Not an approver's to accept: every promise on the card needs Sluice alive.
		if !p.upgrading() && slices.ContainsFunc(f.Remaining, func(found model.Finding) bool { return found.Code == model.SluiceMoves }) {
			return p.hold("stranded", "Sluice would not come back from the upgrade of %s, so it does not start it. Move Sluice to another pool, and the run goes on.", f.Pool)
		}
	}
	switch wants, err := p.wants(forecasts); {
	case err != nil:
		return err
	case len(wants.fixes)+len(wants.findings) > 0 || !p.run.Approved:
		return p.ask(ctx, wants)
	}
	return p.next(model.StepMakeRoom, "nothing new needs approval.")
}

// forecasts covers the examined pools. The first is the one in hand, and also
// carries what concerns the run as a whole.
func (p *pass) forecasts(ctx context.Context) ([]model.Forecast, error) {
	o, err := p.outlook(ctx)
	if err != nil {
		return nil, err
	}
	var all []model.Forecast
	var takes time.Duration
	for _, pool := range p.examined() {
		to, err := p.targetOf(ctx, pool)
		if err != nil {
			return nil, err
		}
		f := o.forecast(pool, to)
		all, takes = append(all, f), takes+time.Duration(f.Minutes)*time.Minute
	}
	ofRun := append(p.blind(), p.tooShort(takes, all[0])...)
	all[0].Findings, all[0].Remaining = append(all[0].Findings, ofRun...), append(all[0].Remaining, ofRun...)
	return all, nil
}

// tooShort warns, before the start, if the window or the changes would end before the upgrade.
func (p *pass) tooShort(takes time.Duration, inHand model.Forecast) []model.Finding {
	f := model.Finding{Code: model.WindowTooShort, Effect: model.MayBlock, Object: model.Ref{Kind: "Window", Name: p.run.ID}}
	w, lasts, pool := p.run.Scope.Window, p.site.Changes.MaxDuration.Duration, time.Duration(inHand.Minutes)*time.Minute
	switch has := min(time.Until(w.End), w.End.Sub(w.Start)); {
	case p.run.Operation.Running():
		return nil
	case takes > has:
		f.Summary = fmt.Sprintf("The upgrade should take %s, and the window has %s. At its end the upgrade is aborted, with the pool part done.", prose.Duration(takes), prose.Duration(has))
		f.Do = "Take a longer window, or resume in a second one."
	case pool > lasts && len(inHand.Changes()) > 0:
		f.Summary = fmt.Sprintf("The upgrade of %s should take %s, and a change lasts %s at most (changes.maxDuration). The block then comes back.", inHand.Pool, prose.Duration(pool), prose.Duration(lasts))
		f.Do = "Extend each change when warned, or raise the pool's surge."
	default:
		return nil
	}
	return []model.Finding{f}
}

// post announces a forecast if it has a verdict, a finding or a fix that the thread
// has not seen for the pool. The numbers in findings move all the time, and are not news.
func (p *pass) post(f model.Forecast) error {
	topic := "forecast " + f.Pool
	known := strings.Fields(p.run.Said[topic])
	for _, name := range append(weighty(f), string(f.Verdict)) {
		known = append(known, digest(name))
	}
	for _, fix := range f.Changes() {
		known = append(known, fixDigest(fix))
	}
	if slices.Sort(known); !p.news(topic, strings.Join(slices.Compact(known), " ")) {
		return nil
	}
	f.Findings = slices.Concat(f.Findings, doctor.Explain(p.snap, f, time.Now()))
	return p.commit(posting(p.seen("diagnosis"), p.entry(model.EntryDiagnosis, ""), f))
}

// posting stores a forecast as evidence, and announces it.
func posting(seen model.Evidence, e model.Entry, f model.Forecast) write {
	seen.Forecast = &f
	e.Object, e.Outcome, e.Text = model.Pool{Name: f.Pool}.Ref(), string(f.Verdict), fmt.Sprintf("The upgrade of %s is %s.", f.Pool, f.Verdict)
	if names := weighty(f); len(names) > 0 {
		e.Text += " Found: " + prose.List(names, 5) + "."
	}
	return func(tx *store.Tx) error {
		if err := tx.AddEvidence(&seen, nil); err != nil {
			return err
		}
		e.Evidence = seen.Key
		return tx.Announce(e)
	}
}

// weighty names the findings that are more than advice.
func weighty(f model.Forecast) (names []string) {
	for _, found := range f.Findings {
		if found.Effect != model.Advice {
			names = append(names, found.Name())
		}
	}
	return names
}
