package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// usualLength is how long a change lasts, or is extended by, unless someone says.
const usualLength = time.Hour

var (
	changeParam = Param{Name: "change", Help: "the change's ID, such as C-4", choices: (*Service).openChangeChoices}
	ticketParam = Param{Name: approval.InputID, Help: "the approval ID, to save the approver typing it"}
)

func changeVerbs() []Verb {
	return []Verb{
		{
			Name: "change", Summary: "Ask for a temporary change outside a run", On: Slack,
			Args: []Param{
				clusterParam,
				{Name: "kind", Help: "one of " + strings.Join(changeKinds(), ", "), choices: func(*Service, context.Context, *Call) ([]string, error) { return changeKinds(), nil }},
				{Name: "object", Help: "namespace/name, or the pool's name", choices: (*Service).objectChoices},
				{Name: "value", Help: "the new value in full, not the increase, such as 4, maxUnavailable=1 or requests.cpu=8"},
				{Name: "time", Help: "such as: for 2h because of the sale. Without it, one hour", Optional: true, Rest: true},
			},
			Options: []Param{reasonParam, ticketParam},
			asks:    true, run: (*Service).change,
		},
		{
			Name: "restore", Summary: "Put a temporary change back early", On: Slack | Terminal,
			Args: []Param{changeParam, reasonParam}, run: (*Service).restore,
		},
		{
			Name: "extend", Summary: "Ask for more time for a run or a change", On: Slack,
			Args: []Param{
				{Name: "what", Help: "a run's or a change's ID, such as R-7 or C-4", choices: (*Service).extendChoices},
				{Name: "time", Help: "how much more, such as 30m. Without it, one hour", Optional: true, Rest: true},
			},
			asks: true, run: (*Service).extend,
		},
		{
			Name: "keep", Summary: "Ask to leave a change's new value in place for good", On: Slack,
			Args: []Param{changeParam, reasonParam}, asks: true, run: (*Service).keep,
		},
	}
}

func changeKinds() []string {
	return each(change.Kinds, func(kind model.FixKind) string { return string(kind) })
}

func (s *Service) change(ctx context.Context, c *Call) (Reply, error) {
	site, kind, err := s.changeTarget(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	value, length, reason, err := changeWords(c.Values["value"], c.Values["time"])
	if err != nil {
		return Reply{}, err
	}
	r := model.Request{Requester: c.By, Otherwise: "Nothing is changed."}
	if typed := c.Values[approval.InputID]; typed != "" {
		if r.ApprovalID, err = approval.CheckID(site.Cluster, typed); err != nil {
			return Reply{}, err
		}
	}
	snap, err := site.Snapshot(ctx)
	if err != nil {
		return Reply{}, err
	}
	fix, err := change.Preparer{Site: site, Transport: s.Transport}.ByName(ctx, snap, kind, c.Values["object"], value)
	if err != nil {
		return Reply{}, err
	}
	r.Title = fmt.Sprintf("%s in %s", fix.Summary, site.Name)
	asked := []model.Change{{Fix: fix, Owner: c.By, Reason: prose.Sentence(cmp.Or(c.Values[reasonParam.Name], reason)), Expires: time.Now().UTC().Add(length)}}
	err = s.Store.Update(func(tx *store.Tx) error {
		if err := joinRun(tx, site.Name, &asked[0]); err != nil {
			return err
		}
		r.Lapses = lapse(site, asked[0])
		return approval.Ask(tx, site.Cluster, &r, asked)
	})
	if err != nil {
		return Reply{}, err
	}
	c.about.Request, c.about.Change, c.about.Object = r.ID, asked[0].ID, fix.Patches[0].Object
	return Reply{Model: asked[0], View: view.Say(view.Good, "Asked for {} in {}, until {}. Nothing changes until it is approved.", asked[0].ID, r.ID, view.Time(asked[0].Expires))}, nil
}

// changeTarget reads the cluster and the kind, for a requester.
func (s *Service) changeTarget(ctx context.Context, c *Call) (*fleet.Site, model.FixKind, error) {
	site, err := s.requestedSite(ctx, c, c.Values["cluster"])
	if err != nil {
		return nil, "", err
	}
	kind, err := suggest.Pick("kind of change", c.Values["kind"], changeKinds())
	return site, model.FixKind(kind), err
}

var (
	becauseWords = regexp.MustCompile(`(?is)^(.*?)(?:,?\s+(because\s.*))?$`)
	forWords     = regexp.MustCompile(`(?is)^(.*?)\s+for\s+(.*)$`)
)

// changeWords reads "VALUE for 2h because …". A value can be several words, so the
// parser may have put part of it in rest.
func changeWords(first, rest string) (value string, length time.Duration, reason string, err error) {
	parts := becauseWords.FindStringSubmatch(strings.TrimSpace(first + " " + rest))
	value, reason = parts[1], capital(parts[2])
	if parts = forWords.FindStringSubmatch(value); parts != nil {
		length, err = lengthOf(parts[2])
		return parts[1], length, reason, err
	}
	if length, bare := window.Length(strings.TrimPrefix(value, first)); bare && length > 0 && !strings.HasSuffix(first, ":") && !strings.HasSuffix(first, "=") {
		return first, length, reason, nil
	}
	return value, usualLength, reason, nil
}

func lengthOf(typed string) (time.Duration, error) {
	length, ok := window.Length(strings.TrimPrefix(typed, "by "))
	if !ok || length <= 0 {
		return 0, model.RefuseInput("time", "%q is not a length of time. Write it as 30m, 2h or 1h30m.", prose.Clip(typed, 60))
	}
	return length, nil
}

// joinRun has a change end with the run whose window is open on its cluster, if one is.
func joinRun(tx *store.Tx, cluster string, c *model.Change) error {
	runs, err := tx.OpenRuns()
	for _, run := range runs {
		if w := run.Scope.Window; run.Cluster == cluster && !run.Closing() && !time.Now().Before(w.Start) && time.Now().Before(w.End) {
			c.During, c.Expires = run.ID, slices.MinFunc([]time.Time{c.Expires, w.End}, time.Time.Compare)
		}
	}
	return err
}

// lapse is when a request about a change lapses. It cannot outlast the change.
func lapse(site *fleet.Site, c model.Change) time.Time {
	return slices.MinFunc([]time.Time{time.Now().UTC().Add(site.Approvals.Lapse.Duration), c.Expires}, time.Time.Compare)
}

func (s *Service) objectChoices(ctx context.Context, c *Call) ([]string, error) {
	site, kind, err := s.changeTarget(ctx, c)
	if err != nil {
		return nil, err
	}
	if kind == model.SetSurge {
		pools, err := site.Azure.Pools(ctx)
		return runbooks.Names(pools), err
	}
	snap, err := site.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return change.Objects(snap, kind), nil
}

func (s *Service) openChangeChoices(context.Context, *Call) ([]string, error) {
	open, err := store.Read(s.Store, (*store.Tx).OpenChanges)
	var ids []string
	for _, c := range open {
		if c.Amendable(time.Now()) {
			ids = append(ids, c.ID)
		}
	}
	return ids, err
}

func (s *Service) extendChoices(ctx context.Context, c *Call) ([]string, error) {
	runs, runErr := s.openRunChoices(ctx, c)
	changes, err := s.openChangeChoices(ctx, c)
	return append(runs, changes...), errors.Join(runErr, err)
}
