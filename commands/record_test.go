package commands_test

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/store"
)

// shell runs the command line, and returns all that it printed and its exit status.
func shell(s *demo.Stage, stdin string, args ...string) (string, int) {
	var out bytes.Buffer
	status := cli.Run(s.Context(), args, strings.NewReader(stdin), &out, &out)
	return out.String(), status
}

// onData is shell for a verb that reads the bot's data, and must succeed.
func onData(s *demo.Stage, args ...string) string {
	out, status := shell(s, "", append(args, "--data", s.DataDir)...)
	s.Expect(status == 0, "%v: status %d: %s", args, status, out)
	return out
}

// lastTo returns the newest message that only the user sees, with a file or without.
func lastTo(s *demo.Stage, user string, file bool) fakeslack.Message {
	for _, m := range slices.Backward(s.Slack.Messages()) {
		if m.For == user && (m.File != nil) == file {
			return m
		}
	}
	s.Expect(false, "%s was sent no such message", user)
	return fakeslack.Message{}
}

func postedReport(s *demo.Stage) (posted fakeslack.Message) {
	s.Until("the report is posted", func() bool {
		messages := s.Slack.Messages()
		i := slices.IndexFunc(messages, func(m fakeslack.Message) bool { return m.File != nil && m.For == "" })
		posted = messages[max(i, 0)]
		return i >= 0
	})
	return posted
}

func unzip(s *demo.Stage, archive string) map[string]string {
	r, err := zip.NewReader(strings.NewReader(archive), int64(len(archive)))
	s.Must(err)
	files := map[string]string{}
	for _, f := range r.File {
		content, err := f.Open()
		s.Must(err)
		text, err := io.ReadAll(content)
		s.Must(err)
		files[f.Name] = string(text)
	}
	return files
}

// changeRows reads the CSV export, by column.
func changeRows(s *demo.Stage, export string) (rows []map[string]string) {
	text, marked := strings.CutPrefix(export, "\ufeff")
	s.Expect(marked && strings.HasSuffix(text, "\r\n"), "Excel would misread %q", export)
	all, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	s.Must(err)
	for _, cells := range all[1:] {
		row := map[string]string{}
		for i, cell := range cells {
			row[all[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows
}

func lacks(s *demo.Stage, text string, phrases ...string) {
	for _, phrase := range phrases {
		s.Expect(!strings.Contains(text, phrase), "did not expect %q in: %s", phrase, text)
	}
}

func homeOf(s *demo.Stage, user string, phrases ...string) (home fakeslack.View) {
	s.Until(fmt.Sprintf("App Home says %q", phrases), func() (published bool) {
		home, published = s.Slack.Home(user)
		return published && !slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(s.Slack.Read(home.Blocks), p) })
	})
	return home
}

func TestAManagerAnswersForAnUpgradeWithoutATerminal(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request()
		for _, user := range []string{sandbox.Approver, sandbox.OnCall, sandbox.Manager, sandbox.Bystander, sandbox.Guest} {
			s.Must(s.Slack.OpenHome(user))
		}
		lacks(s, s.Slack.Read(homeOf(s, sandbox.OnCall, "1 open run").Blocks), "your approval")
		lacks(s, s.Slack.Read(homeOf(s, sandbox.Guest, "is a guest").Blocks), "R-1")
		home := homeOf(s, sandbox.Approver, "Waiting for your approval")
		modal := s.Open(sandbox.Approver, fakeslack.Message{Blocks: home.Blocks}, "Review A-1")
		s.Until("the form has loaded", func() bool { modal = s.Modal(sandbox.Approver); return modal.Submit != nil })
		s.Says(s.Slack.Read(modal.Blocks), "minAvailable: 100% → 2")
		s.Submit(sandbox.Approver, modal, demo.Values{"id": demo.Ticket})
		s.Await("closed as completed")
		homeOf(s, sandbox.Manager, "Recent decisions", "closed as completed", "[ Report on R-1 ]")
		lacks(s, s.Slack.Read(homeOf(s, sandbox.Bystander, "No run is open").Blocks), "Recent decisions", "Audit trail")

		page := s.Type(sandbox.Manager, "audit last 7 days")
		s.Says(page, "1 temporary change put back", "None is in force now", "approved A-1 under "+demo.Ticket, "Restored", "closed as completed")
		lacks(s, page, " ran: ", "Capture:")
		s.Says(s.Press(sandbox.Manager, lastTo(s, sandbox.Manager, false), "Export CSV"), "in a direct message")
		sent := lastTo(s, sandbox.Manager, true)
		rows := changeRows(s, string(sent.File.Content))
		s.Expect(sent.Channel != sandbox.Channel && len(rows) == 1, "%d rows, sent to %s", len(rows), sent.Channel)
		for column, want := range map[string]string{
			"Requester": sandbox.OnCall, "Approvers": sandbox.Approver, "Approval ID": demo.Ticket, "Before": "100%", "After": "minAvailable: 2",
			"Applied (UTC)": ":", "Expiry (UTC)": ":", "Restored (UTC)": ":", "Outcome": "restored",
		} {
			s.Says(rows[0][column], want)
		}

		for filter, want := range map[string]string{
			"orders-api": "approved A-1", "object=Orders-Prod/orders-api": "Restored", "r1 yesterday": "0 entries about R-1, on ",
			"person=@" + sandbox.Approver: "1 entry by " + s.Slack.Users()[sandbox.Approver].Name, "id=" + strings.ToLower(demo.Ticket): "Restored",
			"AKS-PROD-WEU since 2020": "closed as completed", "kind=Approvals": "1 entry,", "until=2020": "0 entries until 2020-12-31",
			"since=01/02/2026": "is ambiguous", "cluster=aks-prod-wue": "Did you mean aks-prod-weu?", "clustr=x": "Did you mean cluster?", "kind=approvxl": "Did you mean approval?",
		} {
			s.Says(s.Type(sandbox.Manager, "audit "+filter), want)
		}
		s.Expect(len(changeRows(s, onData(s, "audit", "export", "--until", "2020"))) == 0, "the period was not applied to the export")
		for _, verb := range []string{"audit", "audit filter", "audit export", "audit verify", "report R-1"} {
			s.Says(s.Type(sandbox.Bystander, verb), "not a listed")
		}

		posted := postedReport(s)
		s.Expect(posted.Thread != "", "the report is not in the run's thread")
		s.Says(string(posted.File.Content), "Completed.", "<strong>Yes.</strong>", demo.Ticket, "minAvailable", "Change in force", "Validation", "Follow up")
		lacks(s, string(posted.File.Content), "Audit entries", " ran: ")
		s.Type(sandbox.Manager, "report r1")
		s.Says(string(lastTo(s, sandbox.Manager, true).File.Content), "Audit entries", " ran: ")
		s.Press(sandbox.Manager, lastTo(s, sandbox.Manager, false), "Evidence archive")
		files := unzip(s, string(lastTo(s, sandbox.Manager, true).File.Content))
		check := strings.Fields(regexp.MustCompile(`check .*-before.json`).FindString(files["R-1/README.txt"]))
		out, _ := shell(s, files["R-1/"+check[len(check)-1]], slices.Concat(check[:len(check)-1], []string{"-"})...)
		s.Says(out, "budget-too-strict")

		head := regexp.MustCompile(`[0-9a-f]{64}`).FindString(s.Slack.Read(s.Await("head is entry").Blocks))
		s.Says(s.Type(sandbox.Manager, "audit verify head="+strings.ToUpper(head)), "intact", "nothing up to there has changed")
		s.Says(s.Type(sandbox.Manager, "audit verify head="+strings.Repeat("0", 64)), "broken")
		s.Type(sandbox.Manager, "audit export format=JSONL")
		export := string(lastTo(s, sandbox.Manager, true).File.Content)
		out, status := shell(s, export, "audit", "verify", "--from", "-", "--head", head)
		s.Expect(status == 0, "%s", out)
		out, status = shell(s, strings.Replace(export, demo.Ticket, "CHG-1", 1), "audit", "verify", "--from", "-")
		s.Expect(status == 1 && strings.Contains(out, "was altered"), "%s", out)

		s.Slack.BanUploads()
		s.Says(s.Type(sandbox.Manager, "audit export"), "file_uploads_disabled", "in a terminal")
	})
}

// seed writes to the store before the bot starts.
func seed(s *demo.Stage, write func(*store.Tx) error) {
	db, err := store.Create(s.DataDir)
	s.Must(err)
	s.Must(errors.Join(db.Update(write), db.Close()))
}

func TestPagingShowsEachEntryOnceAndOnlyOfClustersThatOneMayRead(t *testing.T) {
	t.Parallel()
	const entries = 50
	demotest.Play(t, func(s *demo.Stage) {
		other := s.Config.Clusters[0]
		other.Name, other.Approvals = "aks-hr", config.Approvals{}
		s.Config.Clusters, s.Config.Audit.Uploads = append(s.Config.Clusters, other), new(false)
		seed(s, func(tx *store.Tx) (err error) {
			for i := range entries {
				text := fmt.Sprintf("#%d# %s", i, strings.Repeat("<", i*i%7*100))
				err = errors.Join(err, tx.Record(model.Entry{Kind: model.EntryChange, Cluster: sandbox.Cluster, Text: text}),
					tx.Record(model.Entry{Kind: model.EntryChange, Cluster: other.Name, Text: "payroll"}))
			}
			return err
		})
	}, func(s *demo.Stage) {
		page := s.Type(sandbox.OnCall, "audit")
		s.Says(page, "50 entries")
		messages, pages := len(s.Slack.Messages()), page
		for strings.Contains(page, "[ Older ]") {
			page = s.Press(sandbox.OnCall, lastTo(s, sandbox.OnCall, false), "Older")
			pages += page
		}
		for i := range entries {
			s.Expect(strings.Count(pages, fmt.Sprintf("#%d#", i)) == 1, "entry %d was not shown once: %s", i, pages)
		}
		for strings.Contains(page, "[ Newer ]") {
			page = s.Press(sandbox.OnCall, lastTo(s, sandbox.OnCall, false), "Newer")
		}
		s.Says(page, "Entries 1 to", "#49#")
		s.Expect(len(s.Slack.Messages()) == messages, "a page did not replace the one before")
		lacks(s, pages+s.Type(sandbox.OnCall, "audit cluster=aks-hr kind=all"), "payroll", "left out")
		s.Says(s.Type(sandbox.OnCall, "audit export format=jsonl"), "every cluster")

		s.Says(s.Type(sandbox.Manager, "audit export this year"), "Uploads are turned off", "sluice audit export 'about=this year'")
		s.Says(s.Type(sandbox.Manager, "audit"), "100 entries")
		form := s.Open(sandbox.Manager, lastTo(s, sandbox.Manager, false), "Filter")
		s.Submit(sandbox.Manager, form, demo.Values{"cluster": "aks-hr", "about": "7d"})
		inModal := func(phrase string) (modal fakeslack.View) {
			s.Until("the modal says "+phrase, func() bool {
				modal = s.Modal(sandbox.Manager)
				return strings.Contains(s.Slack.Read(modal.Blocks), phrase)
			})
			return modal
		}
		first := inModal("50 entries in aks-hr")
		s.Must(s.Slack.Click(sandbox.Manager, fakeslack.Message{}, fakeslack.Buttons(first.Blocks)[0]))
		s.Expect(inModal("Entries 16 to 30").ID == first.ID, "a button in a modal opened another")
	})
}

func TestLoadingABackupVoidsApprovalsAndPutsChangesBack(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		strictBudget(s)
		s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = time.Hour })
	}, func(s *demo.Stage) {
		waiting, upgrading := filepath.Join(s.Dir, "waiting.db"), filepath.Join(s.Dir, "upgrading.db")
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request()
		s.Says(onData(s, "backup", waiting), "Wrote and verified")
		s.Approve(card)
		s.Until("AKS starts", func() bool { return s.Pool().Puts == 1 })
		onData(s, "backup", upgrading)
		for want, args := range map[string][]string{"exists already": {"backup", waiting}, "stop that one first": {"backup", "load", waiting}} {
			out, status := shell(s, "", append(args, "--data", s.DataDir)...)
			s.Expect(status == 2 && strings.Contains(out, want), "%v: %s", args, out)
		}

		s.StopBot()
		s.Must(os.Truncate(filepath.Join(s.DataDir, store.FileName), 9000))
		out, _ := shell(s, "", "audit", "--data", s.DataDir)
		s.Says(out, "damaged", "sluice backup load")
		s.Says(onData(s, "backup", "load", upgrading), "does not go on: R-1 and C-1", ".replaced-")
		s.StartBot()
		s.Await("closed as deferred", "A backup was loaded")
		s.AsItWas("100%")
		s.Expect(s.Pool().State == "Upgrading", "an old backup had the upgrade %s", s.Pool().State)

		s.StopBot()
		s.Must(os.RemoveAll(s.DataDir))
		s.Says(onData(s, "backup", "load", waiting), "R-1, A-1 and C-1")
		edits := s.Budget().Generation
		s.StartBot()
		s.Says(s.Press(sandbox.Approver, card, "Approve"), "A-1")
		s.Await("A-1 was withdrawn")
		s.Until("the run closes", func() bool { return strings.Contains(onData(s, "audit"), "closed as deferred") })
		s.Expect(s.Budget().Generation == edits && s.Pool().Puts == 1, "a voided approval was acted on")
	})
}
