package fakeazure

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ARM compares paths without case.
var route = regexp.MustCompile(`(?i)^/subscriptions/` + Subscription +
	`/resourceGroups/([^/]+)/providers/Microsoft\.ContainerService/managedClusters/([^/]+)/agentPools(?:/([^/]+))?(/.+)?$`)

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

// ServeHTTP speaks ARM.
func (a *Azure) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	answer := a.serve(r)
	a.mu.Unlock()
	if r.Method != http.MethodGet && answer.status < http.StatusMultipleChoices {
		operation := fmt.Sprintf("http://%s/subscriptions/%s/providers/Microsoft.ContainerService/locations/westeurope/operation", r.Host, Subscription)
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
	parts := route.FindStringSubmatch(r.URL.Path)
	if parts == nil || r.URL.Query().Get("api-version") == "" {
		return armError(http.StatusBadRequest, "InvalidResourceType", "No such resource type or API version.")
	}
	c := a.cluster(parts[2])
	if c == nil || !strings.EqualFold(c.Group, parts[1]) {
		return armError(http.StatusNotFound, "ResourceNotFound", "The managed cluster was not found.")
	}
	if parts[3] == "" {
		var pools []agentPool
		for _, p := range c.Pools {
			pools = append(pools, p.wire())
		}
		return reply{http.StatusOK, map[string][]agentPool{"value": pools}}
	}
	p := c.pool(parts[3])
	if p == nil {
		return aksError(http.StatusNotFound, "NotFound", "Could not find the agentpool.")
	}
	switch r.Method + " " + strings.ToLower(parts[4]) {
	case "GET ":
		return reply{http.StatusOK, p.wire()}
	case "GET /upgradeprofiles/default":
		return reply{http.StatusOK, p.profile()}
	case "PUT ":
		return a.put(r, p)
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
	switch match := r.Header.Get("If-Match"); {
	case match != "" && match != strconv.Itoa(p.etag):
		return aksError(http.StatusPreconditionFailed, "PreconditionFailed", "The eTag does not match.")
	case slices.ContainsFunc(p.cluster.Pools, (*Pool).busy):
		return aksError(http.StatusConflict, "OperationNotAllowed", "Operation is not allowed: Another operation (Upgrading) is in progress.")
	case want.NodeImageVersion != "":
		return aksError(http.StatusBadRequest, "InvalidParameter", "Setting nodeImageVersion requests a rollback.")
	case want.OrchestratorVersion != p.Version && !slices.Contains(p.offered(), want.OrchestratorVersion):
		return aksError(http.StatusBadRequest, "NodePoolMcVersionIncompatible", "The node pool's version is not compatible with the control plane's.")
	}
	p.Puts++
	p.MaxSurge, p.MaxUnavailable = want.UpgradeSettings.MaxSurge, want.UpgradeSettings.MaxUnavailable
	if want.OrchestratorVersion != p.Version || p.State != "Succeeded" {
		a.upgrade(p, want.OrchestratorVersion)
	} else {
		p.become("Succeeded")
	}
	return reply{http.StatusOK, p.wire()}
}
