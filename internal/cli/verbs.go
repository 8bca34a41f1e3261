package cli

import (
	"cmp"
	"fmt"
	"os/user"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/model"
)

// addVerbs adds the verbs that root does not have in a form of its own.
func addVerbs(root *cobra.Command) {
	for _, verb := range commands.Verbs() {
		parent, rest, _ := root.Find(strings.Fields(verb.Name)) // The table lists a verb before those under it.
		switch {
		case len(rest) == 0, verb.Name == "help":
		case verb.On&commands.Terminal != 0:
			parent.AddCommand(verbCommand(verb, rest[0]))
		case parent == root:
			parent.AddCommand(slackOnly(verb))
		}
	}
}

func slackOnly(verb commands.Verb) *cobra.Command {
	return &cobra.Command{Use: verb.Name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
		return fmt.Errorf("%s is for Slack, which knows who is asking; type there: /sluice %s", verb.Name, verb.Usage())
	}}
}

// verbCommand makes a verb a command. name is the verb's last word.
func verbCommand(verb commands.Verb, name string) *cobra.Command {
	cmd := &cobra.Command{Use: name + strings.TrimPrefix(verb.Usage(), verb.Name), Short: verb.Summary, Long: verb.Summary + ".", Args: cobra.ArbitraryArgs}
	for _, arg := range verb.Args {
		cmd.Long += fmt.Sprintf("\n%s is %s.", strings.ToUpper(arg.Name), arg.Help)
	}
	dir := dataFlag(cmd)
	addOutputFlag(cmd)
	for _, option := range verb.Options {
		cmd.Flags().String(option.Name, "", option.Help)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		call := commands.Call{By: caller(), Words: append(strings.Fields(verb.Name), args...), Values: map[string]string{}}
		for _, option := range verb.Options {
			if flag := cmd.Flag(option.Name); flag.Changed {
				call.Values[option.Name] = flag.Value.String()
			}
		}
		status, err := app.Command{Call: call, Output: output(cmd)}.Do(cmd.Context(), *dir, cmd.OutOrStdout())
		return cmp.Or(err, exit(status))
	}
	switch verb.Name {
	case "audit verify":
		addVerifyExport(cmd)
	case "restore":
		addRescue(cmd)
	}
	return cmd
}

// addVerifyExport adds --from. It is no option of the verb: Slack must name no file.
func addVerifyExport(verify *cobra.Command) {
	from, inDatabase := verify.Flags().String("from", "", "check a JSON Lines export in place of the database; - is standard input"), verify.RunE
	verify.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 && *from == "" && !strings.Contains(args[0], "=") { // The file's name alone is as clear.
			*from, args = args[0], nil
		}
		if *from == "" {
			return inDatabase(cmd, args)
		} else if err := takes(0, 0)(cmd, args); err != nil {
			return err
		}
		export, err := openInput(cmd, *from)
		if err != nil {
			return fmt.Errorf("%w; give an export's file, or --head HASH", err)
		}
		defer export.Close()
		reply, err := commands.VerifyExport(export, cmd.Flag("head").Value.String())
		if err != nil {
			return err
		}
		return answer(cmd, reply)
	}
}

// caller is the best that a terminal can say of who is typing.
func caller() model.Person {
	if u, err := user.Current(); err == nil {
		return model.Person{Name: u.Username + " (terminal)"}
	}
	return model.Person{Name: "Someone (terminal)"}
}
