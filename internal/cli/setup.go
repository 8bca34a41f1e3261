package cli

import "github.com/spf13/cobra"

func addSetup(*cobra.Command) {}
