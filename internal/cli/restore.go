package cli

import "github.com/spf13/cobra"

func addRestore(*cobra.Command) {}
