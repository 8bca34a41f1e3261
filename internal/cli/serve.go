package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/config"
)

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "serve", Short: "Run the bot", Args: takes(0, 0)}
	path, dir := configFlag(cmd), dataFlag(cmd)
	listen := cmd.Flags().String("listen", "", "serve /healthz, /readyz and /metrics on this address, such as :8080")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := loadConfig(*path)
		if err != nil {
			return err
		}
		// Without pings, a connection that died in silence would swallow requests, an abort among them.
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 15 * time.Second}
		o := app.Options{Config: cfg, DataDir: *dir, Log: slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil)), Transport: transport}
		if *listen != "" {
			if o.Health, err = new(net.ListenConfig).Listen(cmd.Context(), "tcp", *listen); err != nil {
				return fmt.Errorf("--listen: %w", err)
			}
			defer o.Health.Close()
		}
		return app.Serve(cmd.Context(), o)
	}
	return cmd
}

func configFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("config", "sluice.yaml", "the configuration file")
}

func loadConfig(path string) (*config.Config, error) {
	cfg, err := config.Load(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s; give --config, or start from deploy/sluice.example.yaml. To try Sluice without one, run sluice demo --web", path)
	}
	return cfg, err
}
