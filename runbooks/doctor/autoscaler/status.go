// Package autoscaler reads the status that the cluster autoscaler keeps in a
// ConfigMap: text up to Kubernetes 1.29, YAML from 1.30.
package autoscaler

import (
	"errors"
	"regexp"
	"strings"
	"time"
)

// The states that Sluice knows. Any other is kept as it was written.
const (
	Running      = "Running"
	Initializing = "Initializing"
	Healthy      = "Healthy"
	Backoff      = "Backoff"
	InProgress   = "InProgress"
)

// Status is as much of the status as could be read. What could not is left zero,
// and a zero state is never a healthy one.
type Status struct {
	Time           time.Time
	State, Message string
	Cluster        Group
	Groups         []Group
}

// Group is a node group, or the cluster as a whole.
type Group struct {
	Name                       string
	Health, ScaleUp, ScaleDown string
	// ResourceUnready is a part of Unready.
	Ready, Unready, ResourceUnready, LongUnregistered int
	// Max is 0 when the sizes could not be read.
	Target, Min, Max int
	// Failure is why scale-up is in back-off. The text form does not say.
	Failure string
}

var scaleSet = regexp.MustCompile(`^aks-([a-z0-9]+)-\d+-vms{1,2}$|^aks([a-z0-9]{1,6})$`)

// Pool is the AKS node pool whose scale set the group is named after.
func (g Group) Pool() string { return scaleSet.ReplaceAllString(g.Name, "$1$2") }

// maxBytes is the most that a ConfigMap holds.
const maxBytes = 1 << 20

// Parse reads either form as far as it goes. With an error, the status holds
// whatever came before the fault.
func Parse(text string) (Status, error) {
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	switch {
	case len(text) > maxBytes:
		return Status{}, errors.New("it is larger than a ConfigMap can be")
	case text == "":
		return Status{}, errors.New("it is empty")
	case strings.HasPrefix(text, textHeading), strings.HasPrefix(text, "Cluster-wide:"), text == Initializing:
		return parseText(text), nil
	}
	return parseYAML(text)
}

// ParseTime reads a time as the autoscaler writes it, or returns zero.
func ParseTime(text string) time.Time {
	text, _, _ = strings.Cut(text, " m=") // Go's monotonic clock reading.
	for _, layout := range []string{"2006-01-02 15:04:05.999999999 -0700 MST", time.RFC3339Nano} {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return t
		}
	}
	return time.Time{}
}
