package change_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

var (
	histories = flag.Int("histories", 52, "how many random histories to play")
	firstSeed = flag.Int("seed", 0, "the seed of the first history")
)

// history is a random sequence of clicks, outside edits, faults, restarts and waits,
// with what must hold checked at each of Sluice's writes.
type history struct {
	scene
	dice *rand.Rand
	// approved holds, by change, the latest expiry that an approver has said yes to.
	approved map[string]time.Time
	// outside is what someone else last set, and stripped whether they took a marker off.
	outside  string
	stripped bool
}

func TestRandomHistories(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*histories; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, func(w *world) {
				h := &history{scene: w.stage(subjects[seed%len(subjects)]), dice: rand.New(rand.NewPCG(uint64(seed), 0)), approved: map[string]time.Time{}}
				h.outside, w.around = h.old, h.judge
				h.play()
			})
		})
	}
}

type move struct {
	name   string
	weight int
	make   func(*history)
}

var moves = []move{
	{"ask", 3, (*history).request},
	{"approve", 6, func(h *history) { h.answer(true) }},
	{"deny", 1, func(h *history) { h.answer(false) }},
	{"restore", 1, func(h *history) {
		for _, c := range h.openChanges() {
			_ = h.order(c.ID, model.Order{Kind: model.OrderRestore})
		}
	}},
	{"extend", 1, func(h *history) {
		for _, c := range h.openChanges() {
			_, _ = h.extend(c.ID, 20*time.Second)
		}
	}},
	{"wait", 6, func(h *history) { h.pass(time.Duration(1+h.dice.IntN(25)) * time.Second) }},
	{"reconcile", 3, func(h *history) {
		before := h.value()
		if h.reconcile(); h.by != byGit && h.value() != before {
			h.outside = h.old
		}
	}},
	{"restart", 2, func(h *history) {
		h.stop()
		h.pass(time.Duration(h.dice.IntN(3)) * 20 * time.Second)
		h.start()
	}},
	{"break", 3, (*history).breakSomething},
	{"mend", 2, func(h *history) { h.inject(nil) }},
	{"edit", 1, func(h *history) { h.outside = h.theirs; h.set(h.theirs) }},
	{"revert", 1, func(h *history) { h.outside = h.old; h.set(h.old) }},
	{"strip", 1, func(h *history) {
		if h.kind != model.SetSurge {
			h.stripped = true
			h.strip()
		}
	}},
	{"pool", 2, func(h *history) {
		h.poolIs([]string{"Succeeded", "Succeeded", "Upgrading", "Canceling", "Failed"}[h.dice.IntN(5)])
	}},
	{"restore --all", 1, func(h *history) { h.rescue(true) }},
}

func (h *history) play() {
	var urn []move
	for _, m := range moves {
		urn = append(urn, slices.Repeat([]move{m}, m.weight)...)
	}
	h.Log(h.name)
	h.request()
	for range 6 + h.dice.IntN(14) {
		m := urn[h.dice.IntN(len(urn))]
		h.Log(time.Now().UTC().Format(time.TimeOnly), m.name)
		m.make(h)
		h.pass(0)
	}
	h.inject(nil)
	h.poolIs("Succeeded")
	for i := 0; i < 3 || len(h.openChanges()) > 0; i++ {
		h.expect(i < 100, "a change never closed")
		h.pass(5 * time.Second)
		if h.by == byGit {
			h.reconcile()
		}
	}
	h.judgeTheEnd()
}

func (h *history) request() {
	if fix, err := h.tryFix(); err == nil && h.value() == h.old {
		_, _ = h.ask(fix, time.Duration(20+h.dice.IntN(60))*time.Second)
	}
}

func (h *history) answer(yes bool) {
	pending, err := store.Read(h.store, (*store.Tx).PendingRequests)
	h.must(err)
	for _, r := range pending {
		if !yes {
			_ = h.bot.desk.Deny(h.Context(), r, sandbox.Approver, "No")
			continue
		}
		h.landing.Lock()
		for _, g := range slices.Concat(r.Changes, r.Amends) {
			h.approved[g.Change] = g.Expires
		}
		h.landing.Unlock()
		_ = h.approve(r.ID)
	}
}

// breakSomething takes one host down, or makes a share of all calls go wrong.
func (h *history) breakSomething() {
	if hosts := []string{kubeHost, azureHost, gitHost, storeHost, slackHost}; h.dice.IntN(3) == 0 {
		h.inject(down(hosts[h.dice.IntN(len(hosts))]))
		return
	}
	dice := rand.New(rand.NewPCG(h.dice.Uint64(), 0))
	h.inject(func(c call) fate {
		switch {
		case c.writes && dice.IntN(2) == 0:
			return []fate{failed, unanswered, late, forbidden}[dice.IntN(4)]
		case !standsForAnother(c) && dice.IntN(10) == 0:
			return failed
		}
		return answered
	})
}

// rescue is sluice restore --all, from another machine.
func (w *world) rescue(duringDrain bool) (said []string) {
	kube, err := cluster.New(&rest.Config{Host: w.kube.URL, Transport: transport(w.serve)})
	w.must(err)
	found, err := change.FindMarked(w.Context(), kube)
	w.must(err)
	for _, m := range found {
		result, _, err := change.Rescue(w.Context(), kube, m, duringDrain)
		w.must(err)
		said = append(said, result)
	}
	return said
}

// truth is the value where it is kept: in Git, or else on the object.
func (h *history) truth() string {
	if h.by == byGit {
		for _, value := range []string{h.old, h.changed, h.theirs} {
			if h.git.File(gitFile) == h.manifest(value) {
				return value
			}
		}
		return h.git.File(gitFile)
	}
	return h.value()
}

// judge holds each write against the rules. A late one was sent a few seconds ago.
func (h *history) judge(c call, land func()) {
	before, pool := h.truth(), h.pool()
	land()
	after := h.truth()
	breach := func(broken bool, rule string) {
		if broken {
			h.Errorf("%s: %s took %s to %s at %s\n%s", rule, c.what, before, after, time.Now().UTC().Format(time.TimeOnly), h.trail())
		}
	}
	breach(pool.State == "Failed" && h.pool().State != "Failed" && !c.late, "a halted pool is never resumed")
	if before == after {
		return
	}
	breach(before == h.theirs, "what someone else has set is left alone")
	if after == h.changed {
		var slack time.Duration
		if c.late {
			slack = lateness
		}
		breach(!slices.ContainsFunc(h.openChanges(), func(c model.Change) bool {
			return c.State.Live() && c.ApprovalID == ticket && time.Now().Before(h.approved[c.ID].Add(slack))
		}), "nothing is applied without an approval in force and a record")
	} else {
		breach(after != h.old, "a restore sets the old values")
		breach(h.kind != model.RelaxBudget && (pool.State == "Upgrading" || pool.State == "Canceling") && !c.late, "only a budget goes back during a drain")
	}
}

func (h *history) judgeTheEnd() {
	closings, told := map[string]int{}, false
	for _, e := range h.entries() {
		if state := model.ChangeState(e.Outcome); state == model.ChangeRestored || state == model.ChangeSuperseded {
			closings[e.Change]++
			told = told || state == model.ChangeSuperseded && h.change(e.Change).Applied.IsZero()
		}
	}
	for id, n := range closings {
		h.expect(n == 1, "%s closed %d times", id, n)
	}
	_, err := store.Get(h.store, (*store.Tx).Verify, "")
	h.must(err)
	// A write that was never confirmed and whose marker has gone cannot be told from someone
	// else's, hold and all: this cluster has no managedFields. Sluice must then have said so.
	unknown := h.stripped && told
	h.expect(len(h.traces()) == 0 || unknown && !strings.Contains(fmt.Sprint(h.traces()), "sluice"), "left behind: %s", h.traces())
	if unknown && h.truth() == h.changed {
		return
	}
	h.expect(h.truth() == h.outside && h.value() == h.outside, "the object ends with %s and its source with %s, want %s", h.value(), h.truth(), h.outside)
}
