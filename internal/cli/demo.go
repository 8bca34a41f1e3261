package cli

import (
	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/view"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Play an incident through the real bot, on stand-ins for Slack, Azure and a cluster", Args: cobra.NoArgs}
	list := cmd.Flags().Bool("list", false, "list the scenarios")
	name := cmd.Flags().String("scenario", demo.Scenarios()[0].Name, "the scenario to play")
	dir := cmd.Flags().String("data", "", "keep the database in this directory, to read with sluice audit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *list {
			var facts view.Facts
			for _, s := range demo.Scenarios() {
				facts = append(facts, view.Fact{Label: s.Name, Value: view.T("{}", s.Story)})
			}
			return view.Terminal{}.Write(cmd.OutOrStdout(), view.View{Blocks: []view.Block{facts}})
		}
		scenario, err := demo.Find(*name)
		if err != nil {
			return err
		}
		return demo.Play(cmd.Context(), scenario, demo.Options{DataDir: *dir, Out: cmd.OutOrStdout(), Colour: colour(cmd)})
	}
	return cmd
}
