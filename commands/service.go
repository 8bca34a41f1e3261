// Package commands holds each verb once: it parses, authorises, calls, and turns
// the result into a view. It knows neither Slack nor the terminal.
package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// Service carries out calls. With no bot running it has a Store and a Log alone,
// and serves the terminal verbs that need no more.
type Service struct {
	runbooks.Env
	Desk *approval.Desk
}

// Call is a typed command, a pressed button or a submitted form.
type Call struct {
	From  Surface
	By    model.Person
	Words []string
	// Values holds a form's inputs or a terminal's flags, and after parsing every
	// argument and option, by name.
	Values map[string]string
	// Submitted is set when the call comes from a form.
	Submitted bool

	verb Verb
	// about is filled in by the verb as it learns what the call concerns.
	about model.Entry
}

// Reply is a verb's answer, for the caller's eyes only. What everyone should see
// goes through the outbox.
type Reply struct {
	View view.View
	// Form, if set, asks for more.
	Form *view.Form
	// Model is what -o json prints.
	Model any
	File  *File
	// Replace asks that the reply take the place of the one whose button was pressed.
	Replace bool
	// Status is the exit status in a terminal.
	Status int
}

// File is a download. It is written when it is sent, so its size costs no memory.
type File struct {
	Name  string
	Write func(io.Writer) error
}

// Do carries out a call, and records it whatever comes of it.
func (s *Service) Do(ctx context.Context, c Call) (reply Reply, err error) {
	err = work.Safely(func() (err error) {
		reply, err = s.do(aks.Yield(ctx), &c)
		return err
	})
	if err != nil && !model.Refused(err) {
		s.Log.Error("command failed", "verb", c.verb.Name, "error", err)
	}
	// With no bot running, reading the record must leave it as it is.
	if s.Config != nil {
		if err := s.Store.Update(func(tx *store.Tx) error { return tx.Record(c.entry(reply, err)) }); err != nil {
			s.Log.Error("command not recorded", "verb", c.verb.Name, "error", err)
		}
	}
	return reply, err
}

func (s *Service) do(ctx context.Context, c *Call) (Reply, error) {
	if err := c.parse(); err != nil {
		return Reply{}, err
	}
	if c.From == Slack {
		member, err := s.Gate.Member(ctx, c.By.ID)
		if err != nil {
			return Reply{}, err
		}
		c.By = member
	}
	for i, arg := range c.verb.Args {
		if arg.Optional || c.Values[arg.Name] != "" {
			continue
		}
		if c.From == Slack && c.verb.On != Button {
			return s.picker(ctx, c, i)
		}
		return Reply{}, model.Refuse("Give %s. %s", arg.Help, c.verb.hint())
	}
	return c.verb.run(s, ctx, c)
}

// command is the call written out in full, so that a form can carry it on.
func (c *Call) command() []string {
	words := strings.Fields(c.verb.Name)
	for _, name := range slices.Sorted(maps.Keys(c.Values)) {
		if c.Values[name] != "" {
			words = append(words, name+"="+c.Values[name])
		}
	}
	return words
}

func (c *Call) entry(reply Reply, err error) model.Entry {
	words := c.Words
	if c.Submitted && c.verb.Name != "" || c.From == Terminal {
		words = c.command()
	}
	typed := prose.Clip(strings.Join(words, " "), 300)
	e := c.about
	e.Kind, e.Actor, e.Outcome, e.Text = model.EntryCommand, c.By, "done", fmt.Sprintf("%s ran: %s", c.By, cmp.Or(typed, "help"))
	if reply.Form != nil { // "ran: approve A-3" would read as an approval.
		e.Text = fmt.Sprintf("%s opened the form for: %s", c.By, typed)
	}
	if err != nil {
		e.Outcome, e.Text = "failed", fmt.Sprintf("%s ran %q, which failed: %s", c.By, typed, prose.Sentence(err.Error()))
	}
	if model.Refused(err) {
		e.Kind, e.Outcome, e.Text = model.EntryRefusal, "refused", fmt.Sprintf("%s was refused %q: %s", c.By, typed, err)
	}
	return e
}

// site finds a cluster, and notes that the call is about it.
func (s *Service) site(c *Call, typed string) (*fleet.Site, error) {
	site, err := s.Fleet.Site(typed)
	if err == nil {
		c.about.Cluster = site.Name
	}
	return site, err
}

// admit checks the caller's role on a cluster. Whoever is at the terminal can
// already open the database, and needs none.
func (s *Service) admit(ctx context.Context, c *Call, cluster string, role access.Role) error {
	if c.From == Terminal {
		return nil
	}
	settings, err := s.Config.Cluster(cluster)
	if err != nil && role == access.Reader { // Its record outlives its place in the configuration.
		settings, err = &config.Cluster{Name: cluster}, nil
	}
	if err == nil {
		_, err = s.Gate.Admit(ctx, settings, c.By.ID, role)
	}
	return err
}

// Explain is the view of an error that Do returned.
func Explain(err error) view.View {
	if refusal, ok := errors.AsType[*model.Refusal](err); ok {
		return view.Say(view.Warn, "{}", refusal.Reason)
	}
	return view.Say(view.Bad, "That did not work: {} Try again; if it persists, look in Sluice's log.", prose.Sentence(err.Error()))
}
