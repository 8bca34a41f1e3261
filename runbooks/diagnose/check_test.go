package diagnose_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// example is a cluster and its forecast in short: the drain, each finding above advice,
// then the plan's changes and the drain after them.
type example struct {
	name  string
	build func(*world)
	want  string
	// says is a phrase from the findings or the plan.
	says string
}

func checkAll(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			w := newWorld()
			e.build(w)
			f := diagnose.Check(w.snapshot(), w.Upgrade)
			got := []string{string(f.Drain)}
			for _, found := range f.Findings {
				if found.Effect != model.Advice {
					got = append(got, fmt.Sprint(found.Code, " ", found.Effect, " ", found.Object.Name))
				}
			}
			for _, fix := range f.Changes() {
				if got = append(got, string(fix.Kind)); len(fix.Patches) > 0 {
					got[len(got)-1] += " " + fix.Patches[0].After()
				}
			}
			if len(f.Changes()) > 0 {
				got = append(got, string(f.DrainAfterPlan))
			}
			text := fmt.Sprint(f.Findings)
			for _, fix := range f.Plan {
				text += fix.Summary + fix.Lasting
			}
			if got := strings.Join(got, "; "); got != e.want || !strings.Contains(text, e.says) {
				t.Errorf("\n got %s\nwant %s, saying %q\n%s", got, e.want, e.says, text)
			}
			blocks := slices.ContainsFunc(f.Remaining, func(found model.Finding) bool { return found.Effect.Rank() <= model.MayBlock.Rank() })
			if manual := len(f.Plan) > len(f.Changes()); f.DrainAfterPlan != model.Clear && (!blocks || !manual) {
				t.Errorf("the drain stays %s, yet what remains is %v and the plan is %v", f.DrainAfterPlan, f.Remaining, f.Plan)
			}
		})
	}
}
