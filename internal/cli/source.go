package cli

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
)

// kubeconfig is a cluster named by the usual flags.
type kubeconfig struct{ file, context string }

var errNoCluster = errors.New("no kubeconfig names a cluster; give --kubeconfig")

func (k *kubeconfig) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.file, "kubeconfig", "", "the kubeconfig file ($KUBECONFIG, or ~/.kube/config)")
	cmd.Flags().StringVar(&k.context, "context", "", "the kubeconfig context (the current one)")
}

// connect returns a client as kubectl would, but never for a default address.
func (k kubeconfig) connect() (*cluster.Client, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.file
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("read the kubeconfig: %w", err)
	}
	if k.context != "" && file.Contexts[k.context] == nil {
		if _, err := suggest.Pick("context", k.context, slices.Sorted(maps.Keys(file.Contexts))); err != nil {
			return nil, err
		}
	}
	cfg, err := clientcmd.NewNonInteractiveClientConfig(*file, k.context, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errNoCluster
	} else if err != nil {
		return nil, err
	}
	return cluster.New(cfg)
}

// source is a cluster, or a dump of one.
type source struct {
	cmd  *cobra.Command
	from string
	live kubeconfig
}

func sourceFlags(cmd *cobra.Command) *source {
	s := &source{cmd: cmd}
	cmd.Flags().StringVar(&s.from, "from", "", "read a dump (kubectl get … -A -o json or yaml) in place of a cluster; - is standard input")
	s.live.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("from", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("from", "context")
	return s
}

func (s *source) connect() (*cluster.Client, error) {
	client, err := s.live.connect()
	if errors.Is(err, errNoCluster) {
		err = fmt.Errorf("%w, or --from with a dump", err)
	}
	return client, err
}

// read returns the whole cluster or dump.
func (s *source) read() (*snapshot.Snapshot, error) {
	if s.from == "" {
		client, err := s.connect()
		if err != nil {
			return nil, err
		}
		return client.Read(s.cmd.Context())
	}
	dump, err := openInput(s.cmd, s.from)
	if err != nil {
		return nil, err
	}
	defer dump.Close()
	return snapshot.ReadDump(dump)
}
