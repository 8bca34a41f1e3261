package change

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/gitops"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// syncGrace is how long a restore leaves to the reconciler before it patches the
// object too. A reconciler that polls can take minutes, and a budget cannot wait.
const syncGrace = 10 * time.Second

// git is the lever that commits. The reconciler sets the values; the object only
// gets the marker.
type git struct {
	*object
	job *job
}

func repositories(cfg config.Changes, transport http.RoundTripper) []gitops.Repository {
	all := make([]gitops.Repository, len(cfg.Repositories))
	for i, r := range cfg.Repositories {
		all[i] = gitops.Repository{Repository: r, Transport: transport}
	}
	return all
}

// ready looks in Git too, where someone may have committed what the cluster has yet to show.
func (g *git) ready(ctx context.Context) error {
	if err := g.object.ready(ctx); err != nil {
		return err
	}
	repository, err := g.repository()
	if err != nil {
		return err
	}
	_, err = gitops.Locate(ctx, []gitops.Repository{repository}, g.Patch())
	return err
}

func (g *git) apply(ctx context.Context, permit func() error) error {
	if g.Pushed.IsZero() {
		if err := g.claim(ctx, permit); err != nil {
			return err
		}
		if err := permit(); err != nil {
			return err
		}
		switch pushed, err := g.push(ctx, model.EntryChange, gitops.Edit{Patch: g.Patch(), Message: g.message("Temporarily set", g.Patch(), g.Reason)}); {
		case errors.Is(err, gitops.ErrEdited):
			return model.Refuse("%v", err)
		case err != nil:
			return err
		case !pushed:
			g.job.announce(model.EntryChange, "An earlier try has committed %s to %s in %s.", g.Patch().After(), g.Fix.Commit.File, g.Fix.Commit.Repository)
		}
		g.Pushed = time.Now().UTC()
		if err := g.job.save(); err != nil {
			return err
		}
	}
	switch found, err := g.peek(ctx); {
	case err != nil, found == asChanged:
		return err
	case found != asBefore:
		return model.Refuse("someone changed %s meanwhile", g.Patch().Object)
	case time.Since(g.Pushed) >= g.sync():
		return model.Refuse("the commit had not reached the cluster after %s. Look at the reconciler, or raise changes.sync", prose.Duration(g.sync()))
	}
	return waitFor("It is committed to %s, and the cluster does not show it yet.", g.Fix.Commit.File)
}

func (g *git) undo(ctx context.Context) (standing, error) {
	if g.Declined {
		return g.peek(ctx)
	}
	unpushed := g.revert(ctx)
	theirs := errors.Is(unpushed, gitops.ErrEdited)
	found, err := g.peek(ctx)
	if err == nil && found == asChanged {
		switch {
		case g.Overrode:
		case unpushed == nil && time.Since(g.Pushed) < syncGrace:
			return found, waitFor("The undo is committed, and the cluster does not show it yet.")
		// They may have asked for more, and only a budget is safe to take back meanwhile.
		case theirs && kinds[g.Fix.Kind].turn != atOnce && time.Since(g.Ended) < g.sync():
			return found, waitFor("Someone has changed it in Git, and the cluster does not show that yet.")
		default:
			g.Overrode = true
			g.job.record(model.EntryRestore, "Patching %s too, since Git has not brought its old values back.", g.Patch().Object)
			g.job.trySave()
		}
		found, err = g.setBack(ctx)
	}
	switch {
	case theirs:
		return edited, err
	case unpushed != nil || err != nil:
		return found, errors.Join(err, unpushed)
	// Unless the reconciler itself brought the old values back, it may yet apply the first commit.
	case found == asBefore && (g.Overrode || g.Outside || g.Applied.IsZero()) && time.Since(g.Pushed) < g.sync():
		return found, waitFor("The old values are back. Sluice keeps them so until the reconciler has had time to fetch the undo.")
	}
	return found, nil
}

// revert edits the field back at the branch's head. A Git revert could conflict.
func (g *git) revert(ctx context.Context) error {
	if !g.Pushed.IsZero() {
		return nil
	}
	if g.markedOnly {
		if live, err := g.kube.Get(ctx, g.Patch().Object); refused(err) || err == nil && !g.marks(live) {
			return nil
		} else if err != nil {
			return err
		}
	}
	// Asked before the look, so that the last look comes after any late push.
	early := outlast(g.Change, gitops.Timeout)
	back := g.Patch().Reversed()
	// A Git host that hangs gets no longer than a slow reconciler, until the object is safe.
	if !g.Overrode && !g.Failing {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, syncGrace)
		defer cancel()
	}
	if _, err := g.push(ctx, model.EntryRestore, gitops.Edit{Patch: back, Was: g.Fix.Commit.Was, Message: g.message("Restore", back, g.Ending)}); err != nil {
		return err
	}
	if early != nil && unconfirmed(g.Change) {
		return early
	}
	g.Pushed = time.Now().UTC()
	g.job.record(model.EntryRestore, "%s has %s again.", g.Fix.Commit.File, back.After())
	return nil
}

func (g *git) repository() (gitops.Repository, error) {
	route := g.Fix.Commit
	for _, r := range repositories(g.job.site.Changes, g.job.Transport) {
		if r.URL == route.Repository && r.Branch == route.Branch && r.Holds(route.File) {
			return r, nil
		}
	}
	return gitops.Repository{}, model.Refuse("%s is no longer in changes.repositories", route.Repository)
}

// push reports false if the branch has the values already.
func (g *git) push(ctx context.Context, kind model.EntryKind, e gitops.Edit) (bool, error) {
	repository, err := g.repository()
	if err != nil {
		return false, err
	}
	e.File = g.Fix.Commit.File
	hash, err := repository.Push(ctx, e)
	if hash != "" {
		g.job.announce(kind, "Committed %s to %s in %s (%.12s).", e.After(), e.File, repository.URL, hash)
	}
	return hash != "", err
}

// message is a commit message. Each person's text is kept to one line, so that it
// cannot pass for a trailer.
func (g *git) message(verb string, p model.Patch, why string) string {
	oneLine := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	return fmt.Sprintf("%s %s on %s %s\n\nReason: %s\n\nSluice-Change: %s\nCluster: %s\nApproval-ID: %s\nApproved-by: %s\nExpires: %s\n",
		verb, p.After(), p.Object.Kind, p.Object.Path(), oneLine(why),
		g.ID, g.Cluster, oneLine(g.ApprovalID), oneLine(prose.List(g.Approvers, len(g.Approvers))), g.Expires.UTC().Format(time.RFC3339))
}

func (g *git) sync() time.Duration { return g.job.site.Changes.Sync.Duration }
