package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/snapshot"
)

// source is a cluster named by the usual kubeconfig flags, or a dump of one.
type source struct {
	cmd                       *cobra.Command
	from, kubeconfig, context string
}

func sourceFlags(cmd *cobra.Command) *source {
	s := &source{cmd: cmd}
	cmd.Flags().StringVar(&s.from, "from", "", "read a dump (kubectl get … -A -o json or yaml) in place of a cluster; - is standard input")
	kubeconfigFlags(cmd, &s.kubeconfig, &s.context)
	cmd.MarkFlagsMutuallyExclusive("from", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("from", "context")
	return s
}

func kubeconfigFlags(cmd *cobra.Command, kubeconfig, context *string) {
	cmd.Flags().StringVar(kubeconfig, "kubeconfig", "", "the kubeconfig file ($KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().StringVar(context, "context", "", "the kubeconfig context (the current one)")
}

// connect returns a client as kubectl would, but never for a default address.
func connect(kubeconfig, context string) (*cluster.Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = kubeconfig
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	cfg, err := clientcmd.NewNonInteractiveClientConfig(*file, context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, fmt.Errorf("no kubeconfig names a cluster; give --kubeconfig, or --from with a dump")
	} else if err != nil {
		return nil, err
	}
	return cluster.New(cfg)
}

// read returns the whole cluster or dump.
func (s *source) read() (*snapshot.Snapshot, error) {
	switch s.from {
	case "":
		client, err := connect(s.kubeconfig, s.context)
		if err != nil {
			return nil, err
		}
		return client.Read(s.cmd.Context())
	case "-":
		return snapshot.ReadDump(s.cmd.InOrStdin())
	}
	f, err := os.Open(s.from)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return snapshot.ReadDump(f)
}
