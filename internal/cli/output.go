package cli

import (
	"cmp"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/commands"
)

// format is the value of -o.
type format string

func (f *format) String() string { return string(*f) }

func (f *format) Type() string { return "format" }

func (f *format) Set(text string) error {
	if *f = format(strings.ToLower(text)); *f != "text" && *f != "json" {
		return errors.New("use text or json")
	}
	return nil
}

func addOutputFlag(cmd *cobra.Command) {
	cmd.Flags().VarP(new(format("text")), "output", "o", "text or json")
}

// output says how a command prints: by -o if it has that, and by where its output goes.
func output(cmd *cobra.Command) commands.Output {
	flag := cmd.Flag("output")
	file, isFile := cmd.OutOrStdout().(*os.File)
	screen := isFile && term.IsTerminal(int(file.Fd()))
	return commands.Output{JSON: flag != nil && flag.Value.String() == "json", Screen: screen, Colour: screen && os.Getenv("NO_COLOR") == ""}
}

// answer prints a reply, and ends the command with its status.
func answer(cmd *cobra.Command, reply commands.Reply) error {
	return cmp.Or(output(cmd).Print(cmd.OutOrStdout(), reply), exit(reply.Status))
}
