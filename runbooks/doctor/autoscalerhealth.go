package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/doctor/autoscaler"
)

var autoscalerHealthCheck = Check{
	Name: "autoscaler health", Causes: []Cause{notRunning, unreadable, groupUnhealthy, backingOff},
	Needs: []Source{AutoscalerStatus}, Wants: []Source{Azure}, run: (*exam).autoscalerHealth,
}

var (
	notRunning = Cause{
		Code: "autoscaler-not-running", Title: "The cluster autoscaler is not at work",
		Do: "Scale pools by hand until it is. " + autoscalerLogs,
	}
	unreadable = Cause{
		Code: "autoscaler-status-unreadable", Title: "The cluster autoscaler's health is unknown",
		Do: "Read the status yourself. " + autoscalerLogs, Avoid: "Do not take it for healthy.",
	}
	groupUnhealthy = Cause{
		Code: "node-group-unhealthy", Title: "The cluster autoscaler sees broken nodes",
		Do: "Repair or reimage them: it leaves an unhealthy group alone. " + autoscalerLogs,
	}
	backingOff = Cause{
		Code: "scale-up-backoff", Title: "A pool failed to grow, and the autoscaler is backing off",
		Do: "Clear the cause in Azure: vCPU quota, subnet addresses or the size's availability. It tries again after 5 minutes, and then at up to 30. " + autoscalerLogs,
	}
)

// stale is the age at which a status means that its writer has stopped. It writes every 10 s.
const stale = 3 * time.Minute

func (e *exam) autoscalerHealth() {
	s, status := e.scaling, e.scaling.status
	say := func(c Cause, effect model.Effect, format string, args ...any) {
		e.find(c, effect, StatusRef, format, args...).Command = "kubectl -n kube-system describe configmap " + StatusRef.Name
	}
	scaled := first(s.pools, func(p *pool) bool { return p.limits != nil })
	switch age := e.Now.Sub(status.Time); {
	case e.has(Azure) && len(e.Pools) > 0 && scaled == nil: // A status left from before means nothing.
		return
	case !s.found && scaled != nil:
		say(notRunning, model.MayBlock, "It is absent, although pool %s is set to autoscale.", scaled.name)
	case !s.found:
		say(notRunning, model.Advice, "It is absent: either no pool autoscales, or the autoscaler has never run.")
	case !status.Time.IsZero() && age > stale:
		say(notRunning, model.MayBlock, "It was last written %s ago, and should never be older than 3 minutes.", prose.Duration(age))
	case status.State == autoscaler.Initializing:
		say(notRunning, model.MayBlock, "The autoscaler is still initialising. %s", quote(cmp.Or(status.Message, "That should take under a minute")))
	case s.fault != nil:
		say(unreadable, model.MayBlock, "The status cannot be read: %s", quote(s.fault.Error()))
	case unknowns(status) != nil:
		say(unreadable, model.MayBlock, "The status does not give %s.", prose.List(unknowns(status), 3))
	}
	before := len(e.findings)
	for _, p := range s.pools {
		e.groupHealth(p.ref(), p.group)
		if p.group.ScaleUp == autoscaler.Backoff {
			e.find(backingOff, model.MayBlock, p.ref(), "It is in back-off at %s. %s", prose.Count(p.size(), "node"), e.backoffReason(p))
		}
	}
	if !slices.ContainsFunc(e.findings[before:], func(f *Finding) bool { return f.Code == groupUnhealthy.Code }) || status.Cluster.Health == unhealthy {
		e.groupHealth(StatusRef, status.Cluster)
	}
}

const unhealthy = "Unhealthy"

// unknowns lists what a status must say to be taken for healthy, and does not.
func unknowns(s autoscaler.Status) (missing []string) {
	lacks := func(what, value string, known ...string) {
		if value == "" {
			missing = append(missing, what)
		} else if !slices.Contains(known, value) {
			missing = append(missing, fmt.Sprintf("a known value for %s (it says %q)", what, prose.Clip(value, 40)))
		}
	}
	if s.Time.IsZero() {
		missing = append(missing, "its time")
	}
	lacks("the autoscaler's state", s.State, autoscaler.Running)
	lacks("the cluster's health", s.Cluster.Health, autoscaler.Healthy, unhealthy)
	if len(s.Groups) == 0 {
		missing = append(missing, "any node group")
	}
	for _, g := range s.Groups {
		lacks("the health of "+g.Name, g.Health, autoscaler.Healthy, unhealthy)
		lacks("the scale-up of "+g.Name, g.ScaleUp, "NoActivity", "Needed", "NotNeeded", unhealthy, autoscaler.InProgress, autoscaler.Backoff)
	}
	return missing
}

func (e *exam) groupHealth(ref model.Ref, g autoscaler.Group) {
	var broken []string
	note := func(n int, what string) {
		if n > 0 {
			broken = append(broken, prose.Count(n, "node")+" "+what)
		}
	}
	note(g.Unready-g.ResourceUnready, "unready")
	note(g.ResourceUnready, "resource-unready (node software, such as a GPU driver, is missing)")
	note(g.LongUnregistered, "never registered (look at the network and the node's provisioning)")
	counts := fmt.Sprintf("It has %s Ready", prose.Count(g.Ready, "node"))
	switch counts = prose.List(append([]string{counts}, broken...), 4); {
	case g.Health == unhealthy:
		e.find(groupUnhealthy, model.MayBlock, ref, "The autoscaler calls it Unhealthy, and does not scale it. %s.", counts)
	case len(broken) > 0:
		e.find(groupUnhealthy, model.Slows, ref, "%s.", counts)
	}
}

func (e *exam) backoffReason(p *pool) string {
	if p.group.Failure != "" {
		return "Azure said: " + quote(p.group.Failure)
	}
	if event := e.groupEvent(p, "FailedToScaleUpGroup", "ScaleUpTimedOut"); event != "" {
		return "The autoscaler said: " + event
	}
	return "The status does not say why."
}

// groupEvent quotes the autoscaler's newest event that names the pool's scale set or one of its nodes.
func (e *exam) groupEvent(p *pool, reasons ...string) (message string) {
	var newest time.Time
	for _, event := range e.events[StatusRef] {
		if slices.Contains(reasons, event.Reason) && strings.Contains(event.Message, cmp.Or(p.group.Name, "aks-"+p.name+"-")) && !when(event).Before(newest) {
			message, newest = quote(event.Message), when(event)
		}
	}
	return message
}
