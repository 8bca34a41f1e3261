package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app/setup"
)

func setupCommand() *cobra.Command {
	group := &cobra.Command{Use: "setup", Short: "Help with installing Sluice", Args: takes(0, 0), RunE: func(cmd *cobra.Command, _ []string) error {
		return cmd.Help()
	}}
	group.AddCommand(setupCheckCommand())
	return group
}

func setupCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Try Slack, Azure, each cluster, Prometheus and Git, and name what is missing", Args: takes(0, 0),
		Long: "Try everything that the configuration names, and say how to fix what is missing.\n" +
			"It posts one line in each channel and changes nothing else. The exit status is 1 if anything failed.",
	}
	path := configFlag(cmd)
	addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(*path)
		if err != nil {
			return err
		}
		report := setup.Check(cmd.Context(), cfg, http.DefaultTransport)
		return answer(cmd, commands.Reply{View: report.View(), Model: report, Status: min(report.Count(setup.Failed), 1)})
	}
	return cmd
}
