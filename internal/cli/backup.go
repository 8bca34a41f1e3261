package cli

import "github.com/spf13/cobra"

func addBackup(*cobra.Command) {}
