package fakeazure

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ARM compares paths without case.
var route = regexp.MustCompile(`(?i)^/subscriptions/[^/]+` +
	`/resourceGroups/([^/]+)/providers/Microsoft\.ContainerService/managedClusters/([^/]+)(?:/agentPools/([^/]+))?(/.+)?$`)

type reply struct {
	status int
	body   any
}

type problem struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// armError is wrapped, and aksError is flat, as each service sends its own.
func armError(status int, code, message string) reply {
	return reply{status, map[string]problem{"error": {code, message}}}
}

func aksError(status int, code, message string) reply { return reply{status, problem{code, message}} }

var inProgress = aksError(http.StatusConflict, "OperationNotAllowed", "Operation is not allowed: Another operation (Upgrading) is in progress.")

// ServeHTTP speaks ARM.
func (a *Azure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	answer := a.serve(r)
	a.mu.Unlock()
	if r.Method != http.MethodGet && answer.status < http.StatusMultipleChoices {
		operation := fmt.Sprintf("http://%s/subscriptions/%s/providers/Microsoft.ContainerService/locations/%s/operation", r.Host, Subscription, Region)
		w.Header().Set("Azure-AsyncOperation", operation+"s/1?api-version=2016-03-30")
		w.Header().Set("Location", operation+"results/1?api-version=2016-03-30")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(answer.status)
	_ = json.NewEncoder(w).Encode(answer.body)
}

func (a *Azure) serve(r *http.Request) reply {
	if r.Header.Get("Authorization") != "Bearer "+Token {
		return armError(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid.")
	}
	if r.URL.Query().Get("api-version") == "" {
		return armError(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
	}
	if parts := capacityRoute.FindStringSubmatch(r.URL.Path); parts != nil {
		return a.capacity(parts)
	}
	parts := route.FindStringSubmatch(r.URL.Path)
	if parts == nil {
		return armError(http.StatusBadRequest, "InvalidResourceType", "No such resource type.")
	}
	c, action := a.cluster(parts[2]), r.Method+" "+strings.ToLower(parts[4])
	switch {
	case c == nil || !strings.EqualFold(c.Group, parts[1]):
		return armError(http.StatusNotFound, "ResourceNotFound", "The managed cluster was not found.")
	case parts[3] == "":
		return c.serve(action)
	case c.pool(parts[3]) == nil:
		return aksError(http.StatusNotFound, "NotFound", "Could not find the agentpool.")
	}
	return a.servePool(r, action, c.pool(parts[3]))
}

func (c *Cluster) serve(action string) reply {
	switch action {
	case "GET ":
		return reply{http.StatusOK, c.wire()}
	case "GET /agentpools":
		var pools []agentPool
		for _, p := range c.Pools {
			pools = append(pools, p.wire())
		}
		return reply{http.StatusOK, object{"value": pools}}
	case "GET /upgradeprofiles/default":
		return reply{http.StatusOK, object{"properties": object{"controlPlaneProfile": profile(c.version(), c.offered())}}}
	case "GET /maintenanceconfigurations":
		return collection(object{"name": "aksManagedNodeOSUpgradeSchedule", "properties": object{"maintenanceWindow": object{
			"schedule": object{"weekly": object{"dayOfWeek": "Sunday", "intervalWeeks": 1}}, "startTime": "01:00", "utcOffset": "+01:00", "durationHours": 4,
		}}})
	case "POST /listclusterusercredential":
		return reply{http.StatusOK, object{"kubeconfigs": []object{{"name": "clusterUser", "value": c.Kube.Kubeconfig()}}}}
	}
	return armError(http.StatusNotFound, "NotFound", "No such operation.")
}

func (a *Azure) servePool(r *http.Request, action string, p *Pool) reply {
	switch action {
	case "GET ":
		return reply{http.StatusOK, p.wire()}
	case "GET /upgradeprofiles/default":
		offer := profile(p.Version, p.offered())
		offer["latestNodeImageVersion"] = LatestImage
		return reply{http.StatusOK, object{"properties": offer}}
	case "PUT ":
		return a.put(r, p)
	case "POST /upgradenodeimageversion":
		if p.cluster.busy() {
			return inProgress
		}
		p.Image = LatestImage
		a.upgrade(p, p.Version)
		p.State = "UpgradingNodeImageVersion"
		return reply{http.StatusAccepted, p.wire()}
	case "POST /abort":
		if !p.busy() {
			return aksError(http.StatusConflict, "OperationNotAllowed", "There is no running operation to abort.")
		}
		p.become("Canceling")
		p.abort()
		return reply{http.StatusAccepted, struct{}{}}
	}
	return armError(http.StatusNotFound, "NotFound", "No such operation.")
}

// put starts an upgrade. On a pool that has halted, any PUT resumes it.
func (a *Azure) put(r *http.Request, p *Pool) reply {
	var sent agentPool
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return armError(http.StatusBadRequest, "InvalidRequestContent", err.Error())
	}
	want := sent.Properties
	upgrades := want.OrchestratorVersion != p.Version || p.State != "Succeeded"
	surge, left := p.nodes(cmp.Or(want.UpgradeSettings.MaxSurge, "10%")), a.left()
	switch match := r.Header.Get("If-Match"); {
	case match != "" && match != strconv.Itoa(p.etag):
		return aksError(http.StatusPreconditionFailed, "PreconditionFailed", "The eTag does not match.")
	case p.cluster.busy():
		return inProgress
	case want.NodeImageVersion != "":
		return aksError(http.StatusBadRequest, "InvalidParameter", "Setting nodeImageVersion requests a rollback.")
	case want.OrchestratorVersion != p.Version && !slices.Contains(p.offered(), want.OrchestratorVersion):
		return aksError(http.StatusBadRequest, "NodePoolMcVersionIncompatible", "The node pool's version is not compatible with the control plane's.")
	case upgrades && !p.Spot && surge*vCPUs > left.VCPUs:
		return aksError(http.StatusBadRequest, "ErrCode_InsufficientVCPUQuota",
			fmt.Sprintf("Insufficient vcpu quota requested %d, remaining %d for family %s for region %s.", surge*vCPUs, left.VCPUs, family, Region))
	}
	p.Puts++
	p.MaxSurge, p.MaxUnavailable = want.UpgradeSettings.MaxSurge, want.UpgradeSettings.MaxUnavailable
	if upgrades {
		a.upgrade(p, want.OrchestratorVersion)
	} else {
		p.become("Succeeded")
	}
	return reply{http.StatusOK, p.wire()}
}
