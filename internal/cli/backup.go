package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// backupVerb writes the database out. The command around it keeps it in a file.
const backupVerb = "backup"

func backupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "backup FILE", Short: "Copy the database to a new file (- is standard output), even while the bot runs", Args: takes(1, 1)}
	cmd.AddCommand(loadCommand())
	dir := dataFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c := app.Command{Call: commands.Call{By: caller(), Words: []string{backupVerb}}}
		write := func(w io.Writer) error {
			_, err := c.Do(cmd.Context(), *dir, w)
			return err
		}
		if args[0] == "-" {
			c.Output = output(cmd)
			return write(cmd.OutOrStdout())
		}
		head, err := store.SaveBackup(args[0], write)
		if err != nil {
			return err
		}
		v := view.Say(view.Good, "Wrote and verified {}: {}, head {}.", args[0], prose.Count(head.Seq, "entry"), view.Code(head.Hash))
		return answer(cmd, commands.Reply{View: v})
	}
	return cmd
}

func loadCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "load FILE", Short: "Make a backup the database (- is standard input). Stop the bot first", Args: takes(1, 1)}
	dir := dataFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// The image has no shell to look for a backup with.
		if files, err := os.ReadDir(args[0]); err == nil {
			var names []string
			for _, file := range slices.Backward(files) {
				names = append(names, file.Name())
			}
			return fmt.Errorf("%s is a directory; name one file in it: %s", args[0], cmp.Or(prose.List(names, 20), "it has none"))
		}
		backup, err := openInput(cmd, args[0])
		if err != nil {
			return err
		}
		defer backup.Close()
		loaded, err := app.LoadBackup(*dir, backup, caller())
		if err != nil {
			return err
		}
		v := view.Say(view.Good, "Loaded the backup. It ends with entry {}, of {}.", loaded.Last.Seq, view.Time(loaded.Last.Time))
		var next view.List
		if loaded.Kept != "" {
			next = append(next, view.Item{Text: view.T("The database that was there is now {}.", loaded.Kept)})
		}
		if len(loaded.Voided) > 0 {
			next = append(next, view.Item{Text: view.T("What was open does not go on: {}.", prose.List(loaded.Voided, 20))})
		}
		v.Add(append(next, view.Item{Text: view.T("Start sluice serve. It puts back every change that is still in force.")}))
		return answer(cmd, commands.Reply{View: v})
	}
	return cmd
}
