// Sluice takes AKS node pools through their upgrades from a Slack channel.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice/sluice/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the process at once.
	os.Exit(cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
