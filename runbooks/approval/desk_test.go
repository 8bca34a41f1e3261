package approval_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

const ticket = "CHG-20260801-042"

// people has everyone a full member but the guest, and one group.
type people struct{}

func (people) Member(_ context.Context, user string) (access.Member, error) {
	return access.Member{Name: user, Outsider: map[string]string{sandbox.Guest: "a guest"}[user]}, nil
}

func (people) Group(context.Context, string) ([]string, error) {
	return []string{sandbox.OnCall, sandbox.SecondApprover, sandbox.Guest}, nil
}

type desk struct {
	*testing.T
	*approval.Desk
	request model.Request
}

// open returns a desk with one request that lapses after a while. more is added to the
// approvals section.
func open(t *testing.T, more string, lapse time.Duration) desk {
	t.Helper()
	cfg, err := config.Read(strings.NewReader(fmt.Sprintf(`{slack: {channel: C0UPGRADES}, azure: {credential: token},
		clusters: [{name: prod, subscription: 00000000-0000-4000-8000-000000000001, resourceGroup: rg, kubernetes: {kubeconfig: unused},
		approvals: {requesters: [%s], approvers: [%s, %s], %s}}]}`, sandbox.OnCall, sandbox.Approver, sandbox.Approvers, more)))
	if err != nil {
		t.Fatal(err)
	}
	db, err := store.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	db.NoSync()
	t.Cleanup(func() { db.Close() })
	d := desk{t, &approval.Desk{DB: db, Gate: &access.Gate{Config: cfg, Directory: people{}}, Transport: sandbox.Loopback()},
		model.Request{Requester: model.Person{ID: sandbox.OnCall}, Title: "Upgrade", Lapses: time.Now().Add(lapse)}}
	if err := db.Update(func(tx *store.Tx) error { return approval.Ask(tx, &cfg.Clusters[0], &d.request, nil) }); err != nil {
		t.Fatal(err)
	}
	return d
}

// answer approves from a card that is as it was when it was posted, and checks the
// refusal, if one is wanted, and the state that follows.
func (d desk) answer(user, id, refusal string, want model.RequestState) model.Request {
	d.Helper()
	err := d.Approve(d.Context(), d.request, user, id)
	if refusal == "" && err != nil || refusal != "" && (!model.Refused(err) || !strings.Contains(err.Error(), refusal)) {
		d.Errorf("%s under %q: got %v, want %q", user, id, err, refusal)
	}
	r, err := store.Get(d.DB, (*store.Tx).Request, d.request.ID)
	if err != nil || r.State != want {
		d.Fatalf("after %s under %q it is %s, want %s (%v)", user, id, r.State, want, err)
	}
	return r
}

func TestTwoApproversAreTwoListedMembersBesidesTheRequester(t *testing.T) {
	d := open(t, `needed: 2, ticketURL: "https://tickets.example.com/{id}"`, time.Hour)
	d.answer(sandbox.OnCall, ticket, "someone else must approve", model.RequestPending)
	d.answer(sandbox.Guest, ticket, "a guest", model.RequestPending)
	d.answer(sandbox.Bystander, ticket, "not a listed approver", model.RequestPending)
	d.answer(sandbox.Approver, "ok", "not an approval ID", model.RequestPending)
	d.answer(sandbox.Approver, " chg‑20260801–042\u200b", "", model.RequestPending)
	d.answer(sandbox.Approver, ticket, "already approved", model.RequestPending)
	d.answer(sandbox.SecondApprover, "CHG-11", "the same ID", model.RequestPending)
	if r := d.answer(sandbox.SecondApprover, ticket, "", model.RequestApproved); r.Ticket != "https://tickets.example.com/"+ticket {
		t.Errorf("the ticket is at %q", r.Ticket)
	}
	if err := d.Deny(t.Context(), d.request, sandbox.Approver, "Too late"); !model.Refused(err) {
		t.Errorf("a stale Deny gave %v", err)
	}
}

func TestOnlyAClearYesFromTheChangeSystemApproves(t *testing.T) {
	system := sandbox.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch id := r.URL.Query().Get("number"); {
		case r.Header.Get("Authorization") != "Bearer secret":
			http.Error(w, "who?", http.StatusUnauthorized)
		case id == "CHG-302":
			http.Redirect(w, r, "/?number="+ticket, http.StatusFound)
		case id == "CHG-404":
			http.NotFound(w, r)
		case id == "CHG-999":
			fmt.Fprint(w, `"state":"approved"`, strings.Repeat(" ", 1<<20))
		case id == ticket:
			fmt.Fprint(w, `{"state":"approved"}`)
		default:
			fmt.Fprint(w, `{"state":"draft"}`)
		}
	}))
	defer system.Close()
	token := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(token, []byte("secret\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	d := open(t, fmt.Sprintf(`verify: {url: "%s/?number={id}", token: {file: %q}, match: '"state":"approved"'}`, system.URL, token), time.Hour)
	for id, refusal := range map[string]string{"CHG-302": "answered 302", "CHG-404": "does not know", "CHG-999": "larger than", "CHG-11": "does not show CHG-11 as approved"} {
		d.answer(sandbox.Approver, id, refusal, model.RequestPending)
	}
	system.Break(func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	d.answer(sandbox.Approver, ticket, "could not confirm", model.RequestPending)
	system.Break(nil)
	d.answer(sandbox.Approver, ticket, "", model.RequestApproved)
}

func TestApproversAreMentionedRemindedAndEscalated(t *testing.T) {
	for lapse, want := range map[time.Duration][]int{30 * time.Minute: {0, 10, 20, 30}, 6 * time.Minute: {0, 2, 4, 6}, 5 * time.Hour: {0, 250, 260, 300}} {
		synctest.Test(t, func(t *testing.T) {
			d, opened := open(t, "escalateTo: ["+sandbox.Manager+"]", lapse), time.Now()
			var err error
			for range lapse/time.Minute + 5 {
				time.Sleep(time.Minute)
				err = errors.Join(err, d.Sweep())
			}
			var minutes []int
			var told []string
			for seq := range uint64(5) {
				if e, missing := store.Get(d.DB, (*store.Tx).Entry, seq+1); missing == nil {
					minutes, told = append(minutes, int(e.Time.Sub(opened).Minutes())), append(told, strings.Join(e.Notify, " "))
				}
			}
			approvers := sandbox.Approver + " " + sandbox.Approvers
			if err != nil || !slices.Equal(minutes, want) || !slices.Equal(told, []string{approvers, approvers, sandbox.Manager + " " + approvers + " " + sandbox.OnCall, ""}) {
				t.Errorf("with %v to answer, at minutes %v it told %q (%v)", lapse, minutes, told, err)
			}
			d.answer(sandbox.Approver, ticket, "lapsed", model.RequestLapsed)
		})
	}
}

func TestALapsedRequestIsRefusedBeforeTheSweepClosesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := open(t, "", time.Minute)
		time.Sleep(time.Minute)
		d.answer(sandbox.Approver, ticket, "lapsed at", model.RequestPending)
	})
}
