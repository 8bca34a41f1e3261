package commands_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

// form types a command that opens a form.
func form(s *demo.Stage, user, typed string) (read string) {
	s.Slack.Dismiss(user)
	before := len(s.Slack.Messages())
	s.Must(s.Slack.Type(user, sandbox.Channel, "/sluice "+typed))
	s.Until("a form opens", func() bool {
		for _, m := range s.Slack.Messages()[before:] {
			s.Expect(m.For != user, "%s got no form, but: %s", typed, m.Text)
		}
		modal, open := s.Slack.Modal(user)
		read = s.Slack.Read(modal.Blocks)
		return open
	})
	return read
}

func TestATiredTypistIsUnderstoodOrToldWhatToType(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, "upgrade aks-prod-weu, userpool01 to 1.34.1"), "Opened run R-1")
		s.Request()
		for typed, want := range map[string]string{
			"--help":                                "[ Upgrade ]",
			"upgrade help":                          "a node pool's name",
			"stop R-1 -h":                           "why, for the record",
			"stop R-1 --dry-run":                    "There is no option",
			"/sluice status?":                       "Waiting for approval\n⚠️ A-1",
			"status c1":                             "minAvailable: 100% → 2",
			"status A-1":                            "Approval needed",
			"abort":                                 `There is no command "abort". Choose from: check, upgrade, resume, stop,`,
			"why orders-prod/orders-api":            "The command is: why CLUSTER NAME",
			"stop C-1":                              "restore C-1",
			"restore R-1":                           "stop R-1",
			"report R-1 pdf":                        "format=",
			"report run 1 ZIP":                      "evidence.zip",
			"status change 1.":                      "minAvailable: 100% → 2",
			"stop R 9":                              `There is no run "R-9"`,
			"check aks-prod-weu userpool01 to 1.34": "is blocked",
			"audit aks-prod-weu, all today.":        "in aks-prod-weu, on 20",
			"audit export jsonl":                    ".jsonl",
			"approve":                               "such as A-3",
			"audit orders-apii":                     `Nothing in the record is called "orders-apii"`,
			"audit run=1 run=2":                     "given twice",
		} {
			got := s.Type(sandbox.OnCall, typed)
			s.Expect(strings.Contains(got, want), "%s: want %q in: %s", typed, want, got)
		}
	})
}

func TestAReasonNeverChangesWhatACommandIsAbout(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, demo.Change("relax-budget", "2 for 1h because kind=scale did not help")), "Asked for C-1")
		s.Request("minAvailable: 100% → 2", "Because kind=scale did not help")
		s.Type(sandbox.OnCall, "restore C-1 reason=not needed")
		s.Await("asked for C-1 to be restored: not needed.")
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Says(s.Type(sandbox.OnCall, "stop R-1 — run=R-7 comes first"), "R-1")
		s.Await("stopped R-1", "run=R-7 comes first")
	})
}

func TestWhatIsInAFormCountsOverWhatWasTypedBeforeIt(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Says(form(s, sandbox.OnCall, "upgrade aks-prod-weu userpool01 window=whenever"), "Window: whenever")
		s.Says(s.Submit(sandbox.OnCall, s.Modal(sandbox.OnCall), demo.Values{"version": sandbox.To, "window": "now for 1h"}), "Opened run R-1")
		s.Request()

		s.Says(form(s, sandbox.Approver, "approve A-1 "+demo.Ticket), "Approval ID: "+demo.Ticket)
		s.Says(form(s, sandbox.Approver, "deny A-1 not tonight"), "Reason: not tonight")
		for _, e := range recorded(s, model.EntryCommand) {
			s.Expect(e.Actor.ID != sandbox.Approver || strings.Contains(e.Text, "opened the form"), "a form that was only opened reads as: %s", e.Text)
		}
		s.Submit(sandbox.Approver, s.Modal(sandbox.Approver), demo.Values{"reason": "Not this week"})
		s.Await("denied A-1: Not this week")
	})
}

func TestWhatHasClosedIsForReadersEvenOnceItsClusterIsGone(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request()
		s.Says(s.Type(sandbox.Bystander, "status R-1"), "Rollback owner")
		s.Type(sandbox.OnCall, "stop R-1 a private matter")
		s.Await("closed as restored")
		for _, id := range []string{"R-1", "C-1", "A-1"} {
			s.Says(s.Type(sandbox.Bystander, "status "+id), "not a listed")
		}

		s.StopBot()
		status, _ := s.Terminal(commands.Output{}, "status")
		s.Says(status, "No bot is running")
		s.Config.Clusters[0].Name = "aks-another"
		s.StartBot()
		s.Says(s.Type(sandbox.Manager, "status R-1"), "a private matter")
		s.Says(s.Type(sandbox.Manager, "report R-1"), "Sent you")
		s.Says(s.Type(sandbox.Bystander, "report R-1"), "not a listed")
	})
}

func TestACardKeepsItsMentionsUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Change("relax-budget", "2"))
		s.Until("the card is redrawn", func() bool { return s.Request().Edits > 0 })
		card := s.Request()
		s.Expect(strings.Count(s.Slack.Read(card.Blocks), "@Approver") == 1, "the card reads: %s", s.Slack.Read(card.Blocks))
		s.Expect(!strings.Contains(card.Text, sandbox.Approver), "the notification shows an ID: %s", card.Text)
		s.Submit(sandbox.Approver, s.Open(sandbox.Approver, card, "Deny"), demo.Values{"reason": "No"})
		s.Expect(!strings.Contains(s.Slack.Read(s.Await("Denied · A-1").Blocks), "@"), "an answered card still calls for approvers")
	})
}

func TestEveryButtonThatAbortsAnUpgradeAsksFirst(t *testing.T) {
	t.Parallel()
	scenario, err := demo.Find("unready-replica")
	if err != nil {
		t.Fatal(err)
	}
	demotest.Play(t, scenario.Setup, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		for _, m := range []fakeslack.Message{s.Await("No temporary change can", "[ Defer ]"), s.Await("Rollback owner", "[ Stop ]")} {
			for _, button := range fakeslack.Buttons(m.Blocks) {
				s.Expect(button.Confirm != nil, "%s does not ask, under: %s", button.Words(), m.Text)
			}
		}
	})
}
