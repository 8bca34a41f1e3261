package cli

import (
	"errors"
	"fmt"
	"net"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/web"
	"github.com/sluice/sluice/internal/view"
)

func demoCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "demo", Short: "Play an incident through the real bot, on stand-ins for Slack, Azure and a cluster", Args: takes(0, 0)}
	list := cmd.Flags().Bool("list", false, "list the scenarios")
	name := cmd.Flags().String("scenario", demo.Scenarios()[0].Name, "the scenario to play")
	dir := cmd.Flags().String("data", "", "keep the database in this directory, to read with sluice audit")
	inBrowser := cmd.Flags().Bool("web", false, "serve a page on loopback, and play the people yourself")
	port := cmd.Flags().Uint16("port", 0, "the page's port, which implies --web (any free one)")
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
		if *inBrowser || *port != 0 {
			if *dir != "" {
				return errors.New("the page can start over, so it keeps no database; give --web or --data, not both")
			}
			return servePage(cmd, scenario, *port)
		}
		return demo.Play(cmd.Context(), scenario, demo.Options{DataDir: *dir, Out: cmd.OutOrStdout(), Colour: output(cmd).Colour})
	}
	return cmd
}

func servePage(cmd *cobra.Command, scenario demo.Scenario, port uint16) error {
	listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none", err)
	}
	fmt.Fprintf(cmd.OutOrStdout(), "Open http://%s in a browser. Ctrl-C ends the demo.\n", listener.Addr())
	return web.Serve(cmd.Context(), listener, scenario, cmd.OutOrStdout())
}
