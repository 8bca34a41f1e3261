package cli_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cli"
)

func TestCheck(t *testing.T) {
	const node = `{"apiVersion":"v1","kind":"Node","metadata":{"name":"n","labels":{"agentpool":"user"}}}`
	from := func(name string) string {
		return "--from ../../runbooks/diagnose/testdata/corpus/" + name + "/cluster.json "
	}
	for _, c := range []struct {
		args, stdin string
		status      int
		says        []string
	}{
		{from("healthy") + "--pool UserPool01", "", 0, []string{"userpool01 is clear", "AKS's default of 10%", "The dump holds no", "surge node · 1 pod"}},
		{from("healthy") + "--pool userpool01 -o json", "", 0, []string{`"outages": []`, `"plan": []`, `"drainAfterPlan": "clear"`}},
		{from("percent-rounds-up") + "--pool userpool01 --max-surge 33%", "", 1, []string{"is blocked", "too-few-replicas", "from 3 to 5 replicas", "stalls on shop/waker"}},
		{from("two-disks-in-one-zone") + "--pool userpool01", "", 1, []string{"is at-risk", "of 72 replays"}},
		{from("full-nodes-no-surge") + "--pool userpool01 --max-unavailable 1", "", 1, []string{"set-surge"}},
		{from("zero-budget-in-another-pool"), "", 1, []string{"batch is blocked", "upgrade of userpool01 is at-risk"}},
		{from("zero-budget-in-another-pool") + "-o json", "", 1, []string{`"pools": [`}},
		{from("healthy") + "--pool userpol01", "", 2, []string{"Did you mean userpool01?"}},
		{from("healthy") + "--max-surge 0", "", 2, []string{"needs --max-unavailable"}},
		{from("healthy") + "--max-surge 1.5", "", 2, []string{"--max-surge", "number of nodes"}},
		{from("healthy") + "--max-surge 101%", "", 2, []string{"up to 100%"}},
		{from("healthy") + "--drain-timeout 0", "", 2, []string{"5 to 1440"}},
		{"--from -", node, 2, nil},
		{"--from -", strings.Replace(node, "agentpool", "team", 1), 2, nil},
	} {
		var out strings.Builder
		status := cli.Run(t.Context(), strings.Fields("check "+c.args), strings.NewReader(c.stdin), &out, &out)
		for _, phrase := range append(c.says, "") {
			if status != c.status || !strings.Contains(out.String(), phrase) {
				t.Errorf("check %s: want status %d and %q, got %d:\n%s", c.args, c.status, phrase, status, &out)
			}
		}
	}
}
