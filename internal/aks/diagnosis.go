package aks

import (
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/prose"
)

// cause is one thing that Azure's errors can mean.
type cause struct {
	pattern *regexp.Regexp
	// plain is the diagnosis and the next step. It may use the pattern's groups.
	plain string
	// final means that trying again will not help, even if the status was 409.
	final bool
}

func final(pattern, plain string) cause {
	return cause{regexp.MustCompile("(?is)" + pattern), plain, true}
}
func passing(pattern, plain string) cause {
	return cause{regexp.MustCompile("(?is)" + pattern), plain, false}
}

const (
	thenResume = " Clear what blocks it, then resume."
	moreQuota  = " Ask for more vCPU quota, or lower maxSurge."
	moreSubnet = " Free some addresses, move the pool to a larger subnet, or lower maxSurge."
)

// The first match wins. The real cause is often only inside the message, under a
// code that says no more than that the upgrade failed.
var causes = []cause{
	final(`Cordoned nodes have used all surge nodes`, "AKS quarantined the nodes that would not drain, and ran out of surge nodes. Clear what blocks them, remove their upgrade-status label, then resume."),
	final(`Drain node (\S+) failed.*?(\S+/\S+) blocked by pdb ([\w.-]*\w)`, "The drain of $1 timed out: budget $3 would not let $2 go."+thenResume),
	final(`Drain node (\S+) failed.*?admission webhook \\?"([^"\\]+)`, "Webhook $2 refused an eviction from $1."+thenResume),
	final(`Drain node (\S+) failed when evicting pod ([\w.-]*\w)`, "The drain of $1 timed out on pod $2."+thenResume),
	final(`PodDrainFailure`, "A drain timed out."+thenResume),
	final(`PDB (\S+/\S+) has (?:maxunavail|minAvailable)`, "Budget $1 can never allow an eviction, so AKS would not start. It checks the budgets of other pools too. Change that budget, then resume."),
	final(`UnsatisfiablePDB`, "A budget can never allow an eviction, so AKS would not start. Run doctor to find it, then resume."),
	final(`vcpu quota requested (\d+), remaining (\d+) for family (\S+) for region (\w+)`, "The surge needs $1 vCPUs, and family $3 has $2 left in $4."+moreQuota),
	final(`(?:Maximum allowed|Current Limit): (\d+), Current (?:in use|Usage): (\d+), Additional (?:requested|Required): (\d+)`, "The surge needs $3 vCPUs, and $2 of $1 are in use."+moreQuota),
	final(`QuotaExceeded|InsufficientVCPUQuota`, "The surge does not fit the vCPU quota."+moreQuota),
	final(`Pre-allocated IPs (\d+) exceeds IPs available (\d+) in Subnet Cidr ([\w.:]+/\d+)`, "The pool needs $1 addresses, and $3 has $2. An autoscaled pool counts at its maximum."+moreSubnet),
	final(`SubnetIsFull|InsufficientSubnetSize`, "The subnet has no addresses left for a surge node."+moreSubnet),
	final(`ZonalAllocationFailed`, "Azure has no VM of this size free in one of the pool's zones. Quota cannot predict that. Resume later, or upgrade in place with maxUnavailable."),
	final(`OverconstrainedAllocationRequest`, "Azure has no VM that meets all of the pool's constraints. Resume later, or move to a pool without a placement group or with another size."),
	final(`Allocation ?Failed`, "Azure has no VM of this size free in the region. Quota cannot predict that. Resume later, or lower maxSurge."),
	final(`PreemptedByDelete`, "Someone deleted the pool or the cluster meanwhile. Look in the activity log."),
	final(`OperationPreempted|preempted by another operation`, "Another operation, or an abort, took over. Find out whose in the activity log, then resume."),
	final(`NodePoolMcVersionIncompatible`, "A pool may not be ahead of its control plane, nor more than three minor versions behind. Upgrade the control plane first."),
	final(`LinkedAuthorizationFailed`, "Sluice's identity may not join the pool's subnet. Grant it Microsoft.Network/virtualNetworks/subnets/join/action there."),
	final(`AuthorizationFailed`, "Sluice's identity lacks a permission. Run sluice setup check to see which."),
	final(`ScopeLocked`, "A resource lock forbids changes. Lift it for the window."),
	passing(`Another (?:agentpool )?operation|there's an in.progress|EtagMismatch`, "Another operation is running on the cluster. Sluice waits for it."),
	final(`OperationNotAllowed.*(?:stopped|deleting|deleted)`, "The cluster or pool is stopped or being deleted. Start it first."),
	passing(`Throttled|TooManyRequests|Too Many Requests`, "Azure is throttling the subscription. Sluice waits as long as it is told to."),
	passing(`AuthenticationToken|AuthenticationFailed|AADSTS\d`, "Azure does not accept Sluice's credential. Check that it has not expired."),
}

func causeOf(said string) cause {
	for _, c := range causes {
		if c.pattern.MatchString(said) {
			return c
		}
	}
	return cause{}
}

// Diagnose puts an error from Azure into plain words with the next step, and keeps
// the original for whoever has to raise a support case.
func Diagnose(said string) string {
	quoted := prose.Sentence(prose.Clip(strings.Join(strings.Fields(said), " "), 400))
	c := causeOf(said)
	if c.pattern == nil {
		return quoted
	}
	return string(c.pattern.ExpandString(nil, c.plain, said, c.pattern.FindStringSubmatchIndex(said))) + " Azure said: " + quoted
}
