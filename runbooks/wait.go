package runbooks

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// restPolls is how many polls pass before a step that is held up looks again.
const restPolls = 3

// wait stays in the step, and shows why on the card. It is for what passes by itself.
func (p *pass) wait(format string, args ...any) error {
	why := fmt.Sprintf(format, args...)
	if why == p.run.Waiting {
		return nil
	}
	p.run.Waiting = why
	return p.commit()
}

// pause is wait for a step whose work is too costly to repeat at once.
func (p *pass) pause(format string, args ...any) error {
	p.rest = time.Now().Add(restPolls * p.poll)
	return p.wait(format, args...)
}

func (p *pass) resting() bool { return time.Now().Before(p.rest) }

// hold is pause for what needs a person. The owner is told once for each cause.
func (p *pass) hold(cause, format string, args ...any) error {
	return p.holdFor("", cause, format, args...)
}

// holdFor is hold with the command that the person should run.
func (p *pass) holdFor(command, cause, format string, args ...any) error {
	if err := p.pause(format, args...); err != nil {
		return err
	}
	e := p.alarm("%s", p.run.Waiting)
	e.Shell, e.Offers = command, []model.Offer{{Label: "Defer", Command: []string{"defer", p.run.ID}}}
	return p.tell("hold", p.run.Pool+" "+p.run.Block.Node+" "+cause, e)
}

func (p *pass) alarm(format string, args ...any) model.Entry {
	e := p.entry(model.EntryAlarm, format, args...)
	e.Notify = []string{p.run.Owner.ID}
	return e
}

// tell announces an entry, unless the last on its topic had the same digest.
func (p *pass) tell(topic, digest string, e model.Entry) error {
	if !p.news(topic, digest) {
		return nil
	}
	return p.commit(announce(e))
}

// news notes the digest in the run, and reports whether it differs from the topic's last.
func (p *pass) news(topic, digest string) bool {
	if p.run.Said[topic] == digest {
		return false
	}
	if p.run.Said == nil {
		p.run.Said = map[string]string{}
	}
	p.run.Said[topic] = digest
	return true
}

const delayedBy = "Delayed, and trying again: "

// delayed shows a fault on the card, and tells the owner of one that lasts. The pass
// may have changed its copy of the run without storing it, so it starts again from the store.
func (p *pass) delayed(ctx context.Context, fault error) error {
	if err := p.load(p.run.ID); err != nil || ctx.Err() != nil {
		return err
	}
	// Each commit wakes the run at once, so one for every fault would undo the back-off.
	if p.rest = (time.Time{}); !strings.HasPrefix(p.run.Waiting, delayedBy) || p.faulted.IsZero() {
		p.faulted = time.Now()
		return p.wait(delayedBy+"%s", prose.Sentence(fault.Error()))
	}
	if time.Since(p.faulted) < p.site.Upgrade.Tolerance.Duration {
		return nil
	}
	e := p.alarm("Run %s has been delayed for %s, and keeps trying. AKS does not wait for it. %s", p.run.ID, prose.Duration(time.Since(p.faulted)), prose.Sentence(fault.Error()))
	return p.tell("delay", p.faulted.String(), e)
}
