package commands

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/model"
)

func TestHundredsOfFindingsAreGroupedAndNoCauseIsLost(t *testing.T) {
	f := model.Forecast{Pool: "pool", Verdict: model.Blocked, Drain: model.Blocked}
	for i := range 900 {
		ref := model.Ref{Kind: model.KindBudget, Namespace: "shop", Name: fmt.Sprint("app-", i)}
		f.Findings = append(f.Findings, model.Finding{Code: model.TooFewReplicas, Effect: model.Blocks, Object: ref})
		f.Plan = append(f.Plan, model.Fix{Kind: model.Scale})
		f.Nodes = append(f.Nodes, model.NodeDrain{Name: fmt.Sprint("node-", i), Stalled: []model.Ref{ref}[:i%2]})
	}
	f.Findings = append(f.Findings, model.Finding{Code: model.Preemption, Effect: model.Outage})
	v := ForecastView(f)
	for _, phrase := range []string{"899 more", "preemption", "890 more steps", "438 more nodes", "450 nodes"} {
		if text := fmt.Sprint(v.Blocks); !strings.Contains(text, phrase) || v.Lines() > 40 {
			t.Errorf("want %q in at most 40 lines, got %d: %s", phrase, v.Lines(), text)
		}
	}
}
