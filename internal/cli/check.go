package cli

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/diagnose"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "check", Short: "Forecast a pool's upgrade. Changes nothing", Args: cobra.NoArgs}
	var pool model.Pool
	cmd.Flags().StringVar(&pool.Name, "pool", "", "the node pool")
	cmd.Flags().StringVar(&pool.MaxSurge, "max-surge", "", "the pool's maxSurge, such as 1 or 33%")
	cmd.Flags().StringVar(&pool.MaxUnavailable, "max-unavailable", "", "the pool's maxUnavailable")
	source, output := sourceFlags(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o, err := output()
		if err != nil {
			return err
		}
		snap, err := source.read()
		if err != nil {
			return err
		}
		f := diagnose.Check(snap, diagnose.Upgrade{Pool: pool})
		return o.Print(cmd.OutOrStdout(), commands.Reply{View: commands.ForecastView(f), Model: f})
	}
	return cmd
}
