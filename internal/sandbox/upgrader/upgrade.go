package upgrader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// Upgrade is one rolling upgrade. Pool holds the version and image to go to.
type Upgrade struct {
	Kube *kube.Client
	Pool Pool
	// Count is the pool's size. Nodes beyond it are surge nodes left by an earlier try.
	Count                    int
	MaxSurge, MaxUnavailable int
	DrainTimeout             time.Duration
	// Spot pools get no surge node, and their pods are deleted, not evicted.
	Spot bool
	// Quarantine is undrainableNodeBehavior: Cordon. A node that will not drain is set
	// aside, a surge node stays in its place, and the upgrade goes on. A later upgrade
	// skips the node while it has the label.
	Quarantine bool
	// SickSurge makes surge nodes join NotReady. The upgrade waits for them.
	SickSurge bool
	// Order, if set, puts the old nodes into the order in which they are drained.
	Order func([]*corev1.Node)
	// Reimage is called while a node is away, and takes as long as that should.
	Reimage func(context.Context)
}

// ErrNoSurgeLeft means that more nodes were quarantined than there are surge nodes.
// AKS then ends the operation as Canceled, not Failed.
var ErrNoSurgeLeft = errors.New("Cordoned nodes have used all surge nodes") //nolint:staticcheck // AKS's words.

// retry stands for the five seconds that AKS waits between evictions.
const retry = 100 * time.Millisecond

// Run surges, then drains and reimages each old node, then drains the surge nodes.
// Cancelling ctx stops it where it is, and cleans nothing up.
func (u Upgrade) Run(ctx context.Context) error {
	nodes, err := u.Pool.Nodes(ctx, u.Kube)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return u.Pool.Has(n) || n.Labels[LabelStatus] != "" })
	if u.Order != nil {
		u.Order(old)
	}
	surge := nodes[min(u.Count, len(nodes)):]
	for !u.Spot && len(surge) < min(u.MaxSurge, len(old)) {
		n := u.Pool.Node(u.Count + len(surge))
		if u.SickSurge {
			n.Status.Conditions[0] = corev1.NodeCondition{Type: corev1.NodeReady, Status: corev1.ConditionFalse, Reason: "KubeletNotReady", Message: "cni plugin not initialized"}
		}
		if err := u.Kube.Create(ctx, kube.Nodes, n); err != nil {
			return err
		}
		u.event(ctx, n, corev1.EventTypeNormal, "Surge", fmt.Sprintf("Created a surge node %s for agentpool %s", n.Name, u.Pool.Name))
		surge = append(surge, n)
	}
	for _, n := range surge {
		if err := u.awaitReady(ctx, n); err != nil {
			return err
		}
	}
	skipped := len(slices.DeleteFunc(slices.Clone(nodes), func(n *corev1.Node) bool { return n.Labels[LabelStatus] == "" }))
	return u.roll(ctx, old, surge[min(skipped, len(surge)):])
}

// roll reimages the old nodes, and then removes the surge nodes that replace none.
func (u Upgrade) roll(ctx context.Context, old, surge []*corev1.Node) error {
	var blocked []*corev1.Pod
	for batch := range slices.Chunk(old, max(u.MaxSurge+u.MaxUnavailable, 1)) {
		gone, stuck, err := u.retire(ctx, batch)
		if err != nil {
			return err
		}
		if len(gone) > 0 {
			u.Reimage(ctx)
		}
		for _, n := range gone {
			// The VM comes back even if the operation has been aborted.
			if err := u.Kube.Create(context.WithoutCancel(ctx), kube.Nodes, u.Pool.node(n.Name, n.Labels[corev1.LabelTopologyZone])); err != nil {
				return err
			}
			u.event(ctx, n, corev1.EventTypeNormal, "Upgrade", "Successfully upgraded node: "+n.Name)
		}
		if blocked = append(blocked, stuck...); len(blocked) > len(surge) {
			return errors.Join(ErrNoSurgeLeft, timedOut(blocked))
		}
	}
	_, stuck, err := u.retire(ctx, surge[len(blocked):])
	return errors.Join(err, timedOut(append(blocked, stuck...)))
}

func timedOut(stuck []*corev1.Pod) (err error) {
	for _, p := range stuck {
		err = errors.Join(err, fmt.Errorf("Drain node %s failed when evicting pod %s", p.Spec.NodeName, p.Name)) //nolint:staticcheck // AKS's words.
	}
	return err
}

func (u Upgrade) awaitReady(ctx context.Context, n *corev1.Node) error {
	if kube.NodeReady(n) {
		return nil
	}
	return wait.PollUntilContextTimeout(ctx, retry, u.DrainTimeout, true, func(ctx context.Context) (bool, error) {
		now, err := kube.Get[*corev1.Node](ctx, u.Kube, kube.Nodes.Path("", n.Name))
		return err == nil && kube.NodeReady(now), nil
	})
}

// retire cordons, drains and deletes nodes. On a time-out it uncordons them and fails,
// or else quarantines each node that still has a pod, and returns one pod of each.
func (u Upgrade) retire(ctx context.Context, nodes []*corev1.Node) (gone []*corev1.Node, stuck []*corev1.Pod, err error) {
	cordon := func(on bool) (err error) {
		for _, n := range nodes {
			err = errors.Join(err, u.Kube.Patch(ctx, kube.Nodes.Path("", n.Name), fmt.Sprintf(`{"spec":{"unschedulable":%t}}`, on)))
		}
		return err
	}
	if err := cordon(true); err != nil {
		return nil, nil, err
	}
	if stuck, err = u.drain(ctx, nodes); err != nil || len(stuck) > 0 && !u.Quarantine {
		return nil, nil, errors.Join(err, timedOut(stuck), cordon(false))
	}
	for _, n := range nodes {
		if path := kube.Nodes.Path("", n.Name); hasPodOn(stuck, n.Name) {
			err = errors.Join(err, u.Kube.Patch(ctx, path, fmt.Sprintf(`{"metadata":{"labels":{%q:"Quarantined"}}}`, LabelStatus)))
		} else {
			gone, err = append(gone, n), errors.Join(err, u.Kube.Delete(context.WithoutCancel(ctx), path))
		}
	}
	return gone, stuck, err
}

func hasPodOn(pods []*corev1.Pod, node string) bool {
	return slices.ContainsFunc(pods, func(p *corev1.Pod) bool { return p.Spec.NodeName == node })
}

// drain returns a pod of each node that it has not emptied in time.
func (u Upgrade) drain(ctx context.Context, nodes []*corev1.Node) (stuck []*corev1.Pod, err error) {
	warned := map[string]bool{}
	err = wait.PollUntilContextTimeout(ctx, retry, u.DrainTimeout, true, func(ctx context.Context) (bool, error) {
		pods, err := kube.List[*corev1.Pod](ctx, u.Kube, kube.Pods, "")
		if err == nil {
			stuck = nil
		}
		for _, p := range pods {
			i := slices.IndexFunc(nodes, func(n *corev1.Node) bool { return n.Name == p.Spec.NodeName })
			if owner := metav1.GetControllerOf(p); i < 0 || owner != nil && owner.Kind == "DaemonSet" {
				continue
			}
			if !hasPodOn(stuck, p.Spec.NodeName) {
				stuck = append(stuck, p)
			}
			if u.Spot {
				_ = u.Kube.Delete(ctx, kube.Pods.Path(p.Namespace, p.Name)) // Tried again while the pod is there.
			} else if u.Kube.Evict(ctx, p.Namespace, p.Name) != nil && !warned[p.Name] {
				warned[p.Name] = true
				u.event(ctx, nodes[i], corev1.EventTypeWarning, "Drain", "Eviction blocked by Too Many Requests (usually a pdb): "+p.Name)
			}
		}
		return err == nil && len(stuck) == 0, nil
	})
	if ctx.Err() == nil && len(stuck) > 0 {
		return stuck, nil
	}
	return nil, err
}

// event is best effort, as it is for AKS.
func (u Upgrade) event(ctx context.Context, n *corev1.Node, kind, reason, message string) {
	_ = u.Kube.Create(ctx, kube.Events, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: "default", GenerateName: n.Name + "."},
		InvolvedObject: corev1.ObjectReference{Kind: "Node", Name: n.Name},
		Type:           kind, Reason: reason, Message: message, FirstTimestamp: metav1.Now(), LastTimestamp: metav1.Now(),
	})
}
