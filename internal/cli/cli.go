// Package cli is Sluice in a terminal.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/view"
)

// exitStatus ends a command that has said its piece with a status other than 0.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

func exit(status int) error {
	if status == 0 {
		return nil
	}
	return exitStatus(status)
}

// Run runs a command line and returns its exit status, which is 2 for an error.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	cobra.EnableCaseInsensitive = true
	root := &cobra.Command{
		Use: "sluice", Short: "Take AKS node pools through their upgrades, from Slack",
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), demoCommand(), checkCommand())
	addVerbs(root)
	addRestore(root)
	addDoctor(root)
	addBackup(root)
	addSetup(root)
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintln(stderr, "sluice:", view.Printable(err.Error()))
	return 2
}

func dataFlag(cmd *cobra.Command) *string {
	dir, set := os.LookupEnv("SLUICE_DATA")
	if !set {
		dir = "data"
	}
	return cmd.Flags().String("data", dir, "the directory that holds the database ($SLUICE_DATA)")
}

// outputFlag adds -o, and returns a way to read it.
func outputFlag(cmd *cobra.Command) func() (commands.Output, error) {
	cmd.Flags().StringP("output", "o", "text", "text or json")
	return func() (commands.Output, error) { return outputOf(cmd) }
}

func outputOf(cmd *cobra.Command) (commands.Output, error) {
	format := cmd.Flag("output").Value.String()
	switch strings.ToLower(format) {
	case "json":
		return commands.Output{JSON: true}, nil
	case "text":
		return commands.Output{Colour: colour(cmd)}, nil
	}
	return commands.Output{}, fmt.Errorf("-o %s is not a format; use text or json", format)
}

func colour(cmd *cobra.Command) bool {
	out, ok := cmd.OutOrStdout().(*os.File)
	return ok && term.IsTerminal(int(out.Fd())) && os.Getenv("NO_COLOR") == ""
}
