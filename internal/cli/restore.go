package cli

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/runbooks/change"
)

// rescue is restore --all and --expired, which need only the cluster.
type rescue struct {
	all, expired, yes, inCluster, duringDrain bool
	kubeconfig                                kubeconfig
}

// addRescue gives the restore verb its flags for working from markers.
func addRescue(cmd *cobra.Command) {
	var r rescue
	flags := cmd.Flags()
	flags.BoolVar(&r.all, "all", false, "restore every marked object in a cluster, with no bot and no database")
	flags.BoolVar(&r.expired, "expired", false, "like --all, for the changes that are past their expiry")
	flags.BoolVarP(&r.yes, "yes", "y", false, "go ahead; without it, --all and --expired only show what they would do")
	flags.BoolVar(&r.duringDrain, "during-drain", false, "restore replicas, floors and quotas although a node is cordoned or a pool is part upgraded")
	flags.BoolVar(&r.inCluster, "in-cluster", false, "use the service account of the pod that this runs in")
	r.kubeconfig.addFlags(cmd)
	cmd.MarkFlagsMutuallyExclusive("all", "expired")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "kubeconfig")
	cmd.MarkFlagsMutuallyExclusive("in-cluster", "context")

	one := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch fromMarkers := r.all || r.expired; {
		case fromMarkers && len(args) > 0:
			return errors.New("give a change's ID, or --all or --expired, but not both")
		case fromMarkers:
			return r.run(cmd)
		case r != rescue{}:
			return errors.New("--yes, --during-drain and the cluster flags go with --all or --expired")
		}
		return one(cmd, args)
	}
}

func (r rescue) connect() (*cluster.Client, error) {
	if !r.inCluster {
		return r.kubeconfig.connect()
	}
	kube, err := cluster.Connect(config.Kubernetes{InCluster: true})
	if err != nil {
		return nil, fmt.Errorf("--in-cluster works only in a pod that mounts its service account; elsewhere give --kubeconfig (%w)", err)
	}
	return kube, nil
}

func (r rescue) run(cmd *cobra.Command) error {
	kube, err := r.connect()
	if err != nil {
		return err
	}
	found, unlisted := change.FindMarked(cmd.Context(), kube)
	if unlisted != nil && len(found) == 0 {
		return unlisted
	}
	found = slices.DeleteFunc(found, func(m change.Marked) bool { return r.expired && !m.Expired(time.Now()) })
	var failed error
	results := make([]commands.Rescued, len(found))
	for i, m := range found {
		results[i] = commands.Rescued{Change: m.Change, Result: m.Uncovered}
		if !r.yes {
			continue
		}
		if results[i].Result, results[i].Restored, err = change.Rescue(cmd.Context(), kube, m, r.duringDrain); err != nil {
			results[i].Result, failed = fmt.Sprintf("Failed: %v", err), errors.New("not everything could be restored")
		}
	}
	reply := commands.RescueReply(results, r.yes)
	if err := errors.Join(output(cmd).Print(cmd.OutOrStdout(), reply), unlisted, failed); err != nil {
		return err
	}
	return exit(reply.Status)
}
