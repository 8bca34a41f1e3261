package cli

import "github.com/spf13/cobra"

func addDoctor(*cobra.Command) {}
