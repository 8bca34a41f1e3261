package bot_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/store"
)

func strictBudget(s *demo.Stage) { s.DeployOrders("100%") }

func saying(s *demo.Stage, phrase string) []fakeslack.Message {
	return slices.DeleteFunc(s.Slack.Messages(), func(m fakeslack.Message) bool {
		return m.For != "" || !strings.Contains(s.Slack.Read(m.Blocks), phrase)
	})
}

// onPost has fault answer the first few posts whose text holds the phrase.
func onPost(s *demo.Stage, phrase string, times int32, fault sandbox.Fault) {
	var met atomic.Int32
	s.SlackServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "chat.postMessage") && strings.Contains(r.PostFormValue("text"), phrase) && met.Add(1) <= times {
			fault(w, r, next)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func failWith(code string) sandbox.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"ok":false,"error":%q}`, code)
	}
}

func TestOnlyTheRecordedCardOfAPostMadeTwiceTakesAnswers(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		onPost(s, "Approval needed", 1, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			next.ServeHTTP(httptest.NewRecorder(), r)
			failWith("internal_error")(w, r, next)
		})
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Until("the card is posted again", func() bool { return len(saying(s, "Approval needed")) == 2 })
		cards := saying(s, "Approval needed")
		s.Must(s.Slack.Click(sandbox.Approver, cards[0], fakeslack.Buttons(cards[0].Blocks)[0]))
		s.Until("the click is answered", func() bool {
			_, opened := s.Slack.Modal(sandbox.Approver)
			s.Expect(!opened, "the copy opened the form")
			record, _ := s.Terminal(commands.Output{}, "audit", "kind=refusal")
			return strings.Contains(record, "stray copy of A-1")
		})
		s.Says(s.Press(sandbox.SecondApprover, cards[0], "Deny"), "stray copy")
		s.Submit(sandbox.Approver, s.Open(sandbox.Approver, cards[1], "Deny"), demo.Values{"reason": "No"})
		s.Await("closed as")
	})
}

func TestDeletedCardsComeBack(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		request, run := s.Request(), s.Await("Waiting for an approver")
		s.StopBot()
		s.Slack.Delete(request.TS)
		s.Slack.Delete(run.TS)
		s.StartBot()
		s.Approve(s.Request())
		closed := s.Await("closed as completed")
		s.Expect(closed.Thread == s.Await("R-1 · ", "Completed.").TS, "the thread did not move to the new card")
		s.Expect(len(saying(s, "R-1 · ")) == 1 && len(saying(s, "· A-1")) == 1, "a card came back twice")
	})
}

// seeded starts the bot on a store that was written long ago, while Slack was down.
func seeded(t *testing.T, write func(*store.Tx) error, play func(*demo.Stage)) {
	t.Helper()
	demotest.Play(t, func(s *demo.Stage) {
		db, err := store.Create(s.DataDir)
		s.Must(err)
		synctest.Test(t, func(*testing.T) { err = db.Update(write) })
		s.Must(errors.Join(err, db.Close()))
	}, play)
}

func TestWarningsThatAnOutageMadeMootAreNotPosted(t *testing.T) {
	t.Parallel()
	seeded(t, func(tx *store.Tx) error {
		run := model.Run{Cluster: sandbox.Cluster, Closed: time.Now(), Decision: model.Decision{Outcome: model.Completed}}
		change := model.Change{Cluster: sandbox.Cluster, State: model.ChangeRestored}
		id, err := tx.NextRequestID()
		err = errors.Join(err, tx.AddRun(&run), tx.AddChange(&change), tx.PutRequest(model.Request{ID: id, Cluster: sandbox.Cluster, State: model.RequestLapsed}))
		for _, e := range []model.Entry{
			{Kind: model.EntryBlock, Run: run.ID, Text: "moot: the drain has not moved"},
			{Kind: model.EntryAlarm, Run: run.ID, Text: "moot: the window is about to end", Offers: []model.Offer{{Label: "Extend"}}},
			{Kind: model.EntryChange, Change: change.ID, Outcome: "expiring", Text: "moot: it is about to expire"},
			{Kind: model.EntryAlarm, Change: change.ID, Outcome: "restoring", Text: "moot: the restore is failing"},
			{Kind: model.EntryApproval, Request: id, Outcome: "pending", Text: "moot: a reminder"},
			{Kind: model.EntryChange, Change: change.ID, Outcome: "active", Text: "news: it was changed"},
			{Kind: model.EntryAlarm, Change: change.ID, Outcome: "superseded", Text: "news: it was not restored"},
			{Kind: model.EntryDiagnosis, Evidence: "missing", Text: "news: this cannot be drawn"},
			{Kind: model.EntryAlarm, Text: "news: the last"},
		} {
			e.Cluster = sandbox.Cluster
			err = errors.Join(err, tx.Announce(e))
		}
		return err
	}, func(s *demo.Stage) {
		s.Await("news: the last", "could not be posted then")
		s.Expect(len(saying(s, "moot")) == 0 && len(saying(s, "news")) == 4, "%d moot, %d news", len(saying(s, "moot")), len(saying(s, "news")))
	})
}

func TestAnApproverSeesAllOfARequestOrCannotApproveIt(t *testing.T) {
	t.Parallel()
	request := func(tx *store.Tx, points int) error {
		id, err := tx.NextRequestID()
		r := model.Request{ID: id, Cluster: sandbox.Cluster, Title: "Go ahead", State: model.RequestPending, Needed: 1, Lapses: time.Now().AddDate(500, 0, 0)}
		for i := range points {
			r.Accept = append(r.Accept, fmt.Sprintf("Point %d. %s", i+1, strings.Repeat("It is down. ", 20)))
		}
		return errors.Join(err, tx.PutRequest(r), tx.Announce(model.Entry{Kind: model.EntryRequest, Cluster: sandbox.Cluster, Request: id}))
	}
	seeded(t, func(tx *store.Tx) error { return errors.Join(request(tx, 200), request(tx, 2000)) }, func(s *demo.Stage) {
		long := s.Open(sandbox.Approver, s.Request("A-1", "left out for length. Approve shows all of it"), "Approve")
		s.Says(s.Slack.Read(long.Blocks), "Point 1.", "Point 200.", "Approval ID")
		endless := s.Open(sandbox.Approver, s.Request("A-2"), "Approve")
		s.Says(s.Slack.Read(endless.Blocks), "cannot show all")
		s.Expect(endless.Submit == nil, "a form that was cut can be submitted")
	})
}

func TestSlacksRefusalsHoldNothingUp(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		onPost(s, "Approval needed", 1, failWith("invalid_blocks"))
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request("[ Approve ]")
		onPost(s, "stopped R-1", 1, failWith("cannot_reply_to_message"))
		s.Type(sandbox.OnCall, "stop R-1")
		s.Await("closed as")
		s.Expect(slices.ContainsFunc(s.Slack.Messages(), func(m fakeslack.Message) bool {
			return m.Thread == "" && m.Text == s.Slack.Users()[sandbox.OnCall].Name+" stopped R-1."
		}), "the reply did not go to the channel")

		var limited atomic.Bool
		s.SlackServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.HasPrefix(r.URL.Path, "/respond/") || limited.Swap(true) {
				next.ServeHTTP(w, r)
				return
			}
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		})
		s.Says(s.Type(sandbox.OnCall, "status"), "0 open runs")
	})
}

// Slack allows 20 lookups of groups a minute, and a stop or an approval needs one of them.
func TestManyUserGroupsDoNotUseUpSlacksLookups(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		s.Config.Audit.Readers = nil
		for i := range 40 {
			group := fmt.Sprintf("S0GROUP%02d", i)
			s.Slack.SetGroup(group)
			s.Config.Audit.Readers = append(s.Config.Audit.Readers, group)
		}
		s.Slack.SetGroup("S0GROUP39", sandbox.Manager)
	}, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.Manager, "audit"), "Audit trail")
	})
}
