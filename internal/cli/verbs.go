package cli

import (
	"cmp"
	"os"
	"os/user"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/model"
)

// addVerbs adds the verbs that the terminal shares with Slack.
func addVerbs(root *cobra.Command) {
	for _, verb := range commands.Verbs() {
		if verb.On&commands.Terminal == 0 || verb.Name == backupVerb {
			continue
		}
		parent, cmd := root, verbCommand(verb)
		if first, _, nested := strings.Cut(verb.Name, " "); nested {
			parent, _, _ = root.Find([]string{first}) // The table lists a verb before those under it.
			cmd.Use = strings.TrimPrefix(cmd.Use, first+" ")
		}
		parent.AddCommand(cmd)
	}
}

func verbCommand(verb commands.Verb) *cobra.Command {
	cmd := &cobra.Command{Use: verb.Usage(), Short: verb.Summary, Args: cobra.ArbitraryArgs}
	dir, output := dataFlag(cmd), outputFlag(cmd)
	for _, option := range verb.Options {
		cmd.Flags().String(option.Name, "", option.Help)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		c := app.Command{Call: commands.Call{By: caller(), Words: append(strings.Fields(verb.Name), args...), Values: map[string]string{}}}
		if c.Output, err = output(); err != nil {
			return err
		}
		c.Output.Screen = onScreen(cmd)
		for _, option := range verb.Options {
			if flag := cmd.Flag(option.Name); flag.Changed {
				c.Call.Values[option.Name] = flag.Value.String()
			}
		}
		status, err := c.Do(cmd.Context(), *dir, cmd.OutOrStdout())
		if err != nil {
			return err
		}
		return exit(status)
	}
	if verb.Name == "audit verify" {
		addVerifyExport(cmd, output)
	}
	return cmd
}

// addVerifyExport adds --from. It is no option of the verb: Slack must name no file.
func addVerifyExport(verify *cobra.Command, outputOf func() (commands.Output, error)) {
	from, inDatabase := verify.Flags().String("from", "", "check a JSON Lines export in place of the database; - is standard input"), verify.RunE
	verify.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && *from == "" { // The file's name alone is as clear.
			*from, args = args[0], nil
		}
		if *from == "" || len(args) > 0 {
			return inDatabase(cmd, args)
		}
		output, err := outputOf()
		if err != nil {
			return err
		}
		export, err := openInput(cmd, *from)
		if err != nil {
			return err
		}
		defer export.Close()
		reply, err := commands.VerifyExport(export, cmd.Flag("head").Value.String())
		if err == nil {
			err = output.Print(cmd.OutOrStdout(), reply)
		}
		return cmp.Or(err, exit(reply.Status))
	}
}

func onScreen(cmd *cobra.Command) bool {
	out, ok := cmd.OutOrStdout().(*os.File)
	return ok && term.IsTerminal(int(out.Fd()))
}

// caller is the best that a terminal can say of who is typing.
func caller() model.Person {
	if u, err := user.Current(); err == nil {
		return model.Person{Name: u.Username + " (terminal)"}
	}
	return model.Person{Name: "Someone (terminal)"}
}
