package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// longestSilence caps the time between alarms, which otherwise doubles.
const longestSilence = 12 * time.Hour

// end begins the restore, and has the next pass carry it out.
func (j *job) end(why string) (time.Duration, error) {
	j.Ending = why
	j.move(model.ChangeRestoring)
	j.record(model.EntryRestore, "Ending %s. %s", j.ID, why).Outside = j.Outside
	return time.Nanosecond, nil
}

// putBack restores the change. Nothing in it depends on Slack, or on a commit.
func (j *job) putBack(ctx context.Context, why string) (time.Duration, error) {
	wasActive := j.State == model.ChangeActive
	if j.State != model.ChangeRestoring {
		_, _ = j.end(why)
		j.trySave()
	}
	found, err := j.undo(ctx, wasActive)
	if ctx.Err() != nil && err != nil {
		return 0, err // Sluice is stopping.
	} else if err != nil {
		return j.held(err)
	}
	j.close(found)
	if j.Settling {
		return j.soon(), nil
	}
	return 0, nil
}

// undo takes the next steps of the restore. wasActive is set on its first pass, if
// the change was in force until then.
func (j *job) undo(ctx context.Context, wasActive bool) (standing, error) {
	if j.site == nil {
		return gone, j.unconfigured()
	}
	lever := j.lever()
	found, err := lever.peek(ctx)
	switch {
	// A budget is put back in Git even if the cluster cannot be read.
	case err != nil && (j.Keep || j.Fix.Commit == nil || kinds[j.Fix.Kind].turn != atOnce):
		return found, err
	case err != nil:
	case j.Keep && found == asChanged:
		return found, lever.release(ctx)
	case j.Keep:
		j.Keep, j.Outside, j.Ending = false, true, "There was nothing left to keep."
	// A surge may have been waiting all along for a PUT to carry it.
	case wasActive && found == asBefore && j.Fix.Kind != model.SetSurge:
		j.Outside = true
	case j.Applied.IsZero() && found == asChanged:
		j.confirm()
	}
	if err := j.harm(ctx, found); err != nil {
		return found, err
	}
	if found, err = lever.undo(ctx); err != nil {
		return found, err
	}
	return found, lever.release(ctx)
}

// confirm records an apply that landed unseen, before the undo takes the proof away.
func (j *job) confirm() {
	j.Applied = cmp.Or(j.Tried, j.Ended)
	p := j.Patch()
	l := j.announce(model.EntryChange, "%s was in force after all: Sluice had changed %s, under %s, at %s or later.", j.ID, fromTo(p), j.ApprovalID, prose.Time(j.Applied))
	l.Before, l.After, l.Outcome = p.Before(), p.After(), string(model.ChangeActive)
	j.trySave()
}

// close says how the change ended, in one entry.
func (j *job) close(found standing) {
	p := j.Patch()
	switch {
	case j.Keep:
		j.move(model.ChangeKept)
		j.announce(model.EntryChange, "%s %s keeps %s for good (%s). %s", p.Object.Kind, p.Object.Path(), p.After(), j.ID, j.Ending).ApprovalID = j.amendment.ApprovalID
	case found != asBefore:
		j.Ending = fmt.Sprintf("Someone changed %s meanwhile, so it was left alone. It is not as it was: it had %s. Look that what it has now is meant, since Sluice will not touch it again.", p.Object, p.Before())
		if found == gone {
			j.Ending = fmt.Sprintf("Someone deleted %s meanwhile. If it was made again, look that it has %s.", p.Object, p.Before())
		}
		j.Outside = true
		j.move(model.ChangeSuperseded)
		l := j.alarm("%s was not restored. %s", j.ID, j.Ending)
		l.Outside, l.After = true, ""
	case j.Outside:
		j.move(model.ChangeRestored)
		j.alarm("%s was restored outside Sluice: %s %s has %s again. %s", j.ID, p.Object.Kind, p.Object.Path(), p.Before(), j.Ending).Outside = true
	case j.Applied.IsZero():
		j.move(model.ChangeRestored)
		j.announce(model.EntryRestore, "%s was never seen in force, and %s %s has %s as before. %s", j.ID, p.Object.Kind, p.Object.Path(), p.Before(), j.Ending)
	default:
		j.move(model.ChangeRestored)
		j.Settling = len(j.Fix.Opens) > 0
		l := j.announce(model.EntryRestore, "Restored %s (%s). %s", fromTo(p.Reversed()), j.ID, j.Ending)
		if left := j.Fix.Leaves; left != "" {
			l.Text += " " + left
		}
	}
}

// held shows why the restore is not done, and gets louder the longer that lasts.
func (j *job) held(err error) (time.Duration, error) {
	now := time.Now().UTC()
	w, waiting := errors.AsType[*wait](err)
	if waiting {
		err = nil
	} else {
		w = waitFor("The restore failed and is being retried: %s", prose.Sentence(err.Error()))
		if model.Refused(err) && j.Fix.Commit == nil {
			w.why += " To do it yourself: " + byHand(j.Change, j.site.Cluster)
		}
	}
	// The words of an error differ from try to try, which is no news.
	news := j.Failing == waiting || waiting && j.Waiting != w.why
	j.Waiting, j.Failing, j.Parked = w.why, !waiting, w.parked
	silence := min(max(j.Alarmed.Sub(j.Ended), model.RestoreGrace), longestSilence)
	switch {
	case j.Overdue(now) && now.Sub(j.Alarmed) >= silence:
		l := j.alarm("%s ended at %s and is not restored. %s", j.ID, prose.Time(j.Ended), w.why)
		if !j.Alarmed.IsZero() && j.site != nil {
			l.Notify = slices.Concat(l.Notify, j.site.Approvals.Approvers, j.site.Approvals.EscalateTo)
		}
		j.Alarmed = now
	case news:
		j.record(model.EntryRestore, "%s is waiting to be restored. %s", j.ID, w.why).announce = w.loud
	}
	if w.loud {
		return j.Poll, err
	}
	return j.soon(), err
}

// byHand returns the shell command that puts a change's values back.
func byHand(c model.Change, cluster *config.Cluster) string {
	p := c.Patch().Reversed()
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	if c.Fix.Kind != model.SetSurge {
		return fmt.Sprintf("kubectl -n %s patch %s %s --type merge -p %s", p.Object.Namespace, strings.ToLower(p.Object.Kind), quote(p.Object.Name), quote(string(p.Merge())))
	}
	command := fmt.Sprintf("az aks nodepool update -g %s --cluster-name %s -n %s", quote(cluster.ResourceGroup), cluster.Name, p.Object.Name)
	for _, f := range p.Fields {
		flag := map[string]string{model.SettingSurge: "--max-surge", model.SettingUnavailable: "--max-unavailable"}[f.Name()]
		command += " " + flag + " " + quote(strings.Trim(string(f.New), `"`))
	}
	return command
}
