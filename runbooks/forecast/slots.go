package forecast

import (
	"math"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/sluice/sluice/internal/snapshot"
)

// A VM takes only so many disks. The replay counts them as one more resource for each driver.
const slotsPrefix = "attach slots for "

func slotsOf(driver string) corev1.ResourceName { return corev1.ResourceName(slotsPrefix + driver) }

func limited(d storagev1.CSINodeDriver) bool {
	return d.Allocatable != nil && d.Allocatable.Count != nil
}

// offered is how much of a resource a node has for pods. A driver that gives no limit has none.
func offered(n *snapshot.Node, name corev1.ResourceName) int64 {
	driver, slots := strings.CutPrefix(string(name), slotsPrefix)
	if !slots {
		return units(name, n.Status.Allocatable[name])
	}
	for _, d := range n.Drivers {
		if d.Name == driver && limited(d) {
			return int64(*d.Allocatable.Count)
		}
	}
	return math.MaxInt32
}

// slotsFor counts a pod's volumes of the drivers that some node limits. One that can be
// shared is left out, since the scheduler counts it once for all of a node's pods.
func (c *Census) slotsFor(namespace string, spec *corev1.PodSpec) map[corev1.ResourceName]int64 {
	slots := map[corev1.ResourceName]int64{}
	for _, claim := range Claims(c.Snap, namespace, spec) {
		if claim == nil || !SingleAttach(claim) {
			continue
		}
		if pv := VolumeOf(c.Snap, claim); pv != nil && pv.Spec.CSI != nil {
			name := slotsOf(pv.Spec.CSI.Driver)
			if _, scarce := c.resources[name]; scarce {
				slots[name]++
			}
		}
	}
	return slots
}
