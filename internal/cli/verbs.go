package cli

import (
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/model"
)

// addVerbs adds the verbs that the terminal shares with Slack.
func addVerbs(root *cobra.Command) {
	for _, verb := range commands.Verbs() {
		if verb.On&commands.Terminal == 0 {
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
	return cmd
}

// caller is the best that a terminal can say of who is typing.
func caller() model.Person {
	if u, err := user.Current(); err == nil {
		return model.Person{Name: u.Username + " (terminal)"}
	}
	return model.Person{Name: "Someone (terminal)"}
}
