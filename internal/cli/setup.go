package cli

import (
	"fmt"
	"net/http"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/app/setup"
)

func addSetup(root *cobra.Command) {
	root.Version = fmt.Sprintf("%s (%s, %s/%s)", app.Version(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.AddCommand(&cobra.Command{Use: "version", Short: "Print the version", Args: cobra.NoArgs, Run: func(cmd *cobra.Command, _ []string) {
		fmt.Fprintln(cmd.OutOrStdout(), "sluice", root.Version)
	}})
	group := &cobra.Command{Use: "setup", Short: "Help with installing Sluice", Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return cmd.Help()
	}}
	group.AddCommand(setupCheckCommand())
	root.AddCommand(group)
}

func setupCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check", Short: "Try Slack, Azure, each cluster, Prometheus and Git, and name what is missing", Args: cobra.NoArgs,
		Long: "Try everything that the configuration names, and say how to fix what is missing.\n" +
			"It posts one line in each channel and changes nothing else. The exit status is 1 if anything failed.",
	}
	path, output := configFlag(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o, err := output()
		if err != nil {
			return err
		}
		cfg, err := loadConfig(*path)
		if err != nil {
			return err
		}
		report := setup.Check(cmd.Context(), cfg, http.DefaultTransport)
		if err := o.Print(cmd.OutOrStdout(), commands.Reply{View: report.View(), Model: report}); err != nil || report.Count(setup.Failed) == 0 {
			return err
		}
		return exit(1)
	}
	return cmd
}
