package web

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

const slash = "/sluice"

// roles are the people whom a visitor can be.
var roles = []string{sandbox.OnCall, sandbox.Approver, sandbox.Manager}

// state is all that one person can see.
type state struct {
	Take      int               `json:"take"`
	Mode      mode              `json:"mode"`
	Scenario  string            `json:"scenario"`
	Story     string            `json:"story"`
	Scenarios []string          `json:"scenarios"`
	User      string            `json:"user"`
	Roles     []string          `json:"roles"`
	Names     map[string]string `json:"names"`
	Messages  []message         `json:"messages"`
	Modal     *fakeslack.View   `json:"modal,omitempty"`
	Home      *fakeslack.View   `json:"home,omitempty"`
	Hint      hint              `json:"hint"`
	Cluster   picture           `json:"cluster"`
}

type message struct {
	TS        string            `json:"ts"`
	Thread    string            `json:"thread,omitempty"`
	Broadcast bool              `json:"broadcast,omitempty"`
	Private   bool              `json:"private,omitempty"`
	Direct    bool              `json:"direct,omitempty"`
	Text      string            `json:"text"`
	Blocks    []fakeslack.Block `json:"blocks,omitempty"`
	File      string            `json:"file,omitempty"`
}

func serveState(s *show, w http.ResponseWriter, r *http.Request) (err error) {
	now := state{
		Take: s.take, Mode: s.playedBy(), Scenario: s.scenario.Name, Story: s.scenario.Story, User: r.FormValue("user"),
		Roles: roles, Names: map[string]string{sandbox.Approvers: "approvers"}, Messages: []message{},
	}
	for _, scenario := range demo.Scenarios() {
		now.Scenarios = append(now.Scenarios, scenario.Name)
	}
	for id, user := range s.Slack.Users() {
		now.Names[id] = user.Name
	}
	if now.Names[now.User] == "" {
		now.User = roles[0]
	}
	for _, m := range s.Slack.Messages() {
		if m.Deleted || m.For != "" && m.For != now.User {
			continue
		}
		seen := message{TS: m.TS, Thread: m.Thread, Broadcast: m.Broadcast, Text: m.Text, Blocks: m.Blocks}
		seen.Private, seen.Direct = m.For != "", strings.HasPrefix(m.Channel, "D")
		if m.File != nil {
			seen.File = m.File.Name
		}
		now.Messages = append(now.Messages, seen)
	}
	if modal, open := s.Slack.Modal(now.User); open {
		now.Modal = &modal
	}
	if home, published := s.Slack.Home(now.User); published {
		now.Home = &home
	}
	now.Hint = s.hint()
	if now.Cluster, err = s.picture(r.Context()); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(now)
}
