package commands

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

var changeColumns = []string{
	"Change", "Cluster", "Run", "Kind", "What", "Object", "Before", "After", "Reason", "Requester", "Rollback owner", "Approvers", "Approval ID",
	"Requested (UTC)", "Applied (UTC)", "Expiry (UTC)", "Restored (UTC)", "Outcome", "Exceptions",
}

// writeChanges writes CSV as Excel expects it: without the byte order mark it would
// guess at the encoding.
func (s *Service) writeChanges(w io.Writer, f store.Filter) error {
	buffered := bufio.NewWriter(w) // Keeps its first error for Flush.
	_, _ = buffered.WriteString("\ufeff")
	rows := csv.NewWriter(buffered)
	rows.UseCRLF = true
	_ = rows.Write(changeColumns)
	err := s.Store.ExportChanges(f, func(c model.Change, asked model.Request) error {
		row := changeRow(c, asked)
		for i, cell := range row {
			row[i] = inert(cell)
		}
		return rows.Write(row)
	})
	return cmp.Or(err, buffered.Flush())
}

func changeRow(c model.Change, asked model.Request) []string {
	var objects, before, after, approvers []string
	for _, p := range c.Fix.Patches {
		objects, before, after = append(objects, p.Object.String()), append(before, p.Before()), append(after, p.After())
	}
	for _, p := range c.Approvers {
		approvers = append(approvers, personCell(p))
	}
	var restored time.Time
	if c.State == model.ChangeRestored {
		restored = c.Closed
	}
	list := func(items []string) string { return strings.Join(items, " | ") }
	return []string{
		c.ID, c.Cluster, cmp.Or(c.Run, c.During), string(c.Fix.Kind), c.Fix.Summary, list(objects), list(before), list(after), c.Reason,
		personCell(c.Requester), personCell(c.Owner), list(approvers), c.ApprovalID,
		timeCell(c.Proposed), timeCell(c.Applied), timeCell(c.Expires), timeCell(restored), string(c.State), strings.Join(exceptions(c, asked), " "),
	}
}

// exceptions lists whatever kept a change from the plain path: approved, applied, and
// put back in time.
func exceptions(c model.Change, asked model.Request) (all []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			all = append(all, prose.Sentence(strings.TrimSpace(fmt.Sprintf(format, args...))))
		}
	}
	late := cmp.Or(c.Closed, time.Now()).Sub(c.Expires)
	add(c.Request == "", "Found on the cluster, with no request in this record")
	add(c.State == model.ChangeDenied, "Denied by %s: %s", asked.ClosedBy, asked.Reason)
	add(c.State == model.ChangeLapsed, "Never applied. %s", c.Ending)
	add(c.State == model.ChangeRestored && c.Applied.IsZero(), "The apply did not finish. %s", c.Ending)
	add(c.State == model.ChangeSuperseded, "Not restored. %s", c.Ending)
	add(c.State == model.ChangeKept, "Kept for good, under request %s", c.Amended)
	add(c.Amended != "" && !c.Keep, "Extended under request %s", c.Amended)
	add(c.Outside, "Changed outside Sluice")
	add(c.State.Live(), "Still in force. %s", c.Waiting)
	add(!c.Applied.IsZero() && c.State != model.ChangeKept && late >= time.Minute, "In force for %s past its expiry", prose.Duration(late))
	if len(c.Approvers) > 0 {
		for _, statement := range c.Fix.Accept {
			add(true, "The approver confirmed: %s", statement)
		}
		for _, f := range asked.Findings {
			add(true, "Approved despite %s", f.Name())
		}
	}
	return all
}

func personCell(p model.Person) string {
	if p.ID == "" || p.Name == "" {
		return p.String()
	}
	return p.Name + " (" + p.ID + ")"
}

func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime)
}

// Where Excel splits on semicolons, a cell can begin after one.
var formula = regexp.MustCompile(`(^|;)([ "]*[=+\-@＝＋－＠])`)

// inert keeps a spreadsheet from taking text for a formula.
func inert(cell string) string {
	return formula.ReplaceAllString(view.Printable(strings.Join(strings.Fields(cell), " ")), "$1'$2")
}
