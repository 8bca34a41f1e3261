package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/runbooks/doctor"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Forecast an upgrade: what blocks it, what goes down, and the plan. Changes nothing", Args: takes(0, 0),
		Long: "Replays a node pool's upgrade on a snapshot of the cluster, and changes nothing.\n" +
			"The exit status is 0 for clear, 1 for at-risk or blocked, and 2 for unknown or an error.",
		Example: "  sluice check --pool userpool01 --max-surge 33%\n  " + snapshot.DumpCommand() + " | sluice check --from -",
	}
	var pool model.Pool
	cmd.Flags().StringVar(&pool.Name, "pool", "", "the node pool (every pool)")
	cmd.Flags().Var((*nodeCount)(&pool.MaxSurge), "max-surge", "the pool's maxSurge, such as 1 or 33% (AKS's default, 10%)")
	cmd.Flags().Var((*nodeCount)(&pool.MaxUnavailable), "max-unavailable", "the pool's maxUnavailable (0)")
	cmd.Flags().IntVar(&pool.DrainMinutes, "drain-timeout", 30, "the pool's drain timeout, in minutes")
	source := sourceFlags(cmd)
	addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if surge, unavailable := diagnose.Surge(pool, 100); surge+unavailable == 0 {
			return errors.New("--max-surge 0 needs --max-unavailable above 0, or no node could be drained")
		}
		if pool.DrainMinutes < 5 || pool.DrainMinutes > 1440 {
			return errors.New("--drain-timeout is in minutes, and AKS takes 5 to 1440")
		}
		snap, err := source.read()
		if err != nil {
			return err
		}
		reply, verdict, err := checkPools(snap, pool)
		if err != nil {
			return err
		}
		reply.Status = map[model.Verdict]int{model.AtRisk: 1, model.Blocked: 1, model.Unknown: 2}[verdict]
		return answer(cmd, reply)
	}
	return cmd
}

// checkPools forecasts the named pool or, with no name, each pool under the same settings.
func checkPools(snap *snapshot.Snapshot, pool model.Pool) (commands.Reply, model.Verdict, error) {
	var names []string
	for _, n := range snap.Nodes {
		if n.Pool() != "" && !slices.Contains(names, n.Pool()) {
			names = append(names, n.Pool())
		}
	}
	if len(names) == 0 {
		return commands.Reply{}, "", model.Refuse("No node has the label kubernetes.azure.com/agentpool, so there is no AKS node pool to check. A dump must hold the nodes: %s", snapshot.DumpCommand())
	}
	if pool.Name != "" {
		var err error
		if pool.Name, err = suggest.Pick("pool", strings.TrimSpace(pool.Name), names); err != nil {
			return commands.Reply{}, "", err
		}
		f := doctor.Forecasts(snap, snap.Taken, diagnose.Upgrade{Pool: pool})[0]
		return commands.Reply{View: commands.ForecastView(f), Model: f}, f.Verdict, nil
	}
	all := struct {
		Verdict model.Verdict    `json:"verdict"`
		Pools   []model.Forecast `json:"pools"`
	}{Verdict: model.Clear}
	var upgrades []diagnose.Upgrade
	for _, pool.Name = range names {
		upgrades = append(upgrades, diagnose.Upgrade{Pool: pool})
	}
	for _, f := range doctor.Forecasts(snap, snap.Taken, upgrades...) {
		all.Verdict, all.Pools = all.Verdict.Worse(f.Verdict), append(all.Pools, f)
	}
	slices.SortStableFunc(all.Pools, func(a, b model.Forecast) int { return b.Verdict.Rank() - a.Verdict.Rank() })
	v := commands.ForecastView(all.Pools[0])
	for _, f := range all.Pools[1:] {
		next := commands.ForecastView(f)
		v.Add(view.Heading("Pool "+f.Pool), view.List{{Tone: next.Tone, Text: next.Lead}})
		v.Add(next.Blocks...)
	}
	return commands.Reply{View: v, Model: all}, all.Verdict, nil
}

// nodeCount is a flag that holds a number of nodes or a percentage of the pool.
type nodeCount string

func (c *nodeCount) String() string { return string(*c) }

func (c *nodeCount) Type() string { return "count" }

func (c *nodeCount) Set(text string) error {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	n, err := strconv.Atoi(strings.TrimSpace(digits))
	if err != nil || n < 0 || n > 1000 || percent && n > 100 {
		return errors.New("give a number of nodes up to 1000, or a percentage up to 100%")
	}
	if *c = nodeCount(fmt.Sprint(n)); percent {
		*c += "%"
	}
	return nil
}
