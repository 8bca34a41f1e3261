// Package cli is Sluice in a terminal.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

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
		SilenceErrors: true, SilenceUsage: true, Version: version(),
	}
	root.SetVersionTemplate("sluice {{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(serveCommand(), demoCommand(), checkCommand(), whyCommand(), doctorCommand(), backupCommand(), setupCommand(), versionCommand())
	addVerbs(root)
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
	return cmd.Flags().String("data", cmp.Or(os.Getenv("SLUICE_DATA"), "data"), "the directory that holds the database ($SLUICE_DATA)")
}

// takes refuses a command line with too few or too many words besides its flags.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("a word is missing; the command is: %s", cmd.UseLine())
		case len(args) > most:
			return fmt.Errorf("%q is one word too many; see %s --help", args[most], cmd.CommandPath())
		}
		return nil
	}
}

// openInput opens a file, or standard input for -.
func openInput(cmd *cobra.Command, name string) (io.ReadCloser, error) {
	if name == "-" {
		return io.NopCloser(cmd.InOrStdin()), nil
	}
	return os.Open(name)
}
