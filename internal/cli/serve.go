package cli

import (
	"log/slog"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/config"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the bot", Args: cobra.NoArgs}
	path, dir := configFlag(cmd), dataFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := config.Load(*path)
		if err != nil {
			return err
		}
		log := slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
		return app.Serve(cmd.Context(), app.Options{Config: cfg, DataDir: *dir, Log: log, Transport: http.DefaultTransport})
	}
	return cmd
}

func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("config", "sluice.yaml", "the configuration file")
}
