package commands_test

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

func strictBudget(s *demo.Stage) { s.DeployOrders("100%") }

// recorded returns the entries of one kind, newest first.
func recorded(s *demo.Stage, kind model.EntryKind) (entries []model.Entry) {
	out, _ := s.Terminal(commands.Output{JSON: true}, "audit")
	s.Must(json.Unmarshal([]byte(out), &entries))
	return slices.DeleteFunc(entries, func(e model.Entry) bool { return e.Kind != kind })
}

func TestAMistakeGetsTheNearestMatchAndIsRecorded(t *testing.T) {
	t.Parallel()
	mistakes := map[string]string{
		"upgrsde":                                "Did you mean upgrade?",
		"upgrade aks-prod-wue userpool01 1.34.1": "Did you mean aks-prod-weu?",
		"upgrade aks-prod-weu userpool1 1.34.1":  "Did you mean userpool01?",
		"upgrade aks-prod-weu userpool01 1.34.2": "Did you mean 1.34.1?",
		demo.Upgrade + " whenever":               "is not a window",
		demo.Upgrade + " id=yes":                 "is not an approval ID",
		"stop R-9":                               `There is no run "R-9"`,
		"status R-1 R-2":                         "one word too many",
		"status " + strings.Repeat("x", 3000):    "longer than",
	}
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		for typed, want := range mistakes {
			s.Says(s.Type(sandbox.OnCall, typed), want)
		}
		s.Expect(len(recorded(s, model.EntryRefusal)) == len(mistakes), "not every refusal was recorded")
	})
}

func TestOnlyAnotherListedFullMemberCanApprove(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.Bystander, demo.Upgrade), "not a listed requester")
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request()
		modal := s.Open(sandbox.Approver, card, "Approve")
		for user, want := range map[string]string{
			sandbox.OnCall: "someone else must approve", sandbox.Bystander: "not a listed approver",
			sandbox.Guest: "is a guest", sandbox.External: "from another workspace",
		} {
			s.Says(s.Press(user, card, "Approve"), want)
			s.Says(s.Submit(user, modal, demo.Values{"id": demo.Ticket}), want)
		}
		s.Says(s.Submit(sandbox.Approver, modal, demo.Values{"id": "sure, go ahead"}), "is not an approval ID")
		s.Expect(len(recorded(s, model.EntryRefusal)) == 10, "not every refusal was recorded")
		s.Expect(s.Budget().Generation == 1 && s.Pool().Puts == 0, "something was changed without approval")
	})
}

func TestADoubleClickDoesOneThing(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Says(s.Type(sandbox.OnCall, demo.Upgrade), "R-1 is still open")
		card := s.Request()
		modal := s.Open(sandbox.Approver, card, "Approve")
		var clicks sync.WaitGroup
		for _, user := range []string{sandbox.Approver, sandbox.Approver, sandbox.SecondApprover} {
			clicks.Go(func() { _ = s.Slack.Submit(user, modal, demo.Values{"id": strings.ToLower(demo.Ticket)}) })
		}
		clicks.Wait()
		s.Await("closed as completed")
		s.Says(s.Press(sandbox.Approver, card, "Approve"), "already approved")
		approvals := recorded(s, model.EntryApproval)
		s.Expect(len(approvals) == 1 && approvals[0].ApprovalID == demo.Ticket && s.Pool().Puts == 1, "%d approvals, %d PUTs", len(approvals), s.Pool().Puts)
	})
}

func TestMissingWordsOpenAPicker(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, ""), "[ Upgrade ]")
		messages := s.Slack.Messages()
		form := s.Open(sandbox.OnCall, messages[len(messages)-1], "Upgrade") // The only cluster is filled in.
		s.Says(s.Submit(sandbox.OnCall, form, demo.Values{"pool": sandbox.Pool}), sandbox.Cluster, sandbox.Pool, sandbox.To)
		s.Says(s.Submit(sandbox.OnCall, s.Modal(sandbox.OnCall), demo.Values{"version": sandbox.To, "window": "now for 1h"}), "Opened run R-1")
		s.Request()
		s.Says(s.Type(sandbox.Bystander, "STATUS"), "1 open run", sandbox.Pool, sandbox.From)
	})
}

func TestStopWithdrawsTheRequestAndKeepsItsReasonAsText(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, "Upgrade AKS-PROD-WEU\u00a0`userpool01` v1.34")
		s.Request()
		s.Says(s.Type(sandbox.Bystander, "stop R-1"), "not a listed")
		s.Type(sandbox.Approver, "stop r1 “don’t tell <!channel>”")
		closed := s.Await("closed as restored", "don't tell <!channel>")
		s.Expect(!strings.Contains(closed.Text, "<!channel>"), "the notification would ping the channel: %s", closed.Text)
		s.Expect(len(fakeslack.Buttons(s.Await("Withdrawn · A-1").Blocks)) == 0, "the card kept its buttons")
	})
}

func TestAClusterWithNoListsIsReadOnly(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) { s.Config.Clusters[0].Approvals = config.Approvals{} }, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, demo.Upgrade), "read-only")
		s.Says(s.Type(sandbox.OnCall, "status"), sandbox.Pool)
	})
}
