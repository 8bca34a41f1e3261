package fakeazure

import (
	"strconv"
	"strings"
)

type agentPool struct {
	Name       string `json:"name"`
	Properties struct {
		ETag                       string   `json:"eTag"`
		Count                      int      `json:"count"`
		VMSize                     string   `json:"vmSize"`
		Mode                       string   `json:"mode"`
		AvailabilityZones          []string `json:"availabilityZones,omitempty"`
		OrchestratorVersion        string   `json:"orchestratorVersion"`
		CurrentOrchestratorVersion string   `json:"currentOrchestratorVersion"`
		NodeImageVersion           string   `json:"nodeImageVersion"`
		ProvisioningState          string   `json:"provisioningState"`
		UpgradeSettings            struct {
			MaxSurge       string `json:"maxSurge,omitempty"`
			MaxUnavailable string `json:"maxUnavailable,omitempty"`
		} `json:"upgradeSettings"`
		Status struct {
			ProvisioningError *problem `json:"provisioningError,omitempty"`
		} `json:"status,omitzero"`
	} `json:"properties"`
}

func (p *Pool) wire() agentPool {
	w := agentPool{Name: p.Name}
	to := &w.Properties
	to.ETag, to.Count, to.VMSize, to.Mode = strconv.Itoa(p.etag), p.Count, "Standard_D4s_v5", strings.ToUpper(p.Mode[:1])+p.Mode[1:]
	to.OrchestratorVersion, to.CurrentOrchestratorVersion, to.NodeImageVersion, to.ProvisioningState = p.Version, p.Version, p.Image, p.State
	to.UpgradeSettings.MaxSurge, to.UpgradeSettings.MaxUnavailable = p.MaxSurge, p.MaxUnavailable
	for _, zone := range p.Zones {
		// ARM says "1" where a node's label says "westeurope-1".
		to.AvailabilityZones = append(to.AvailabilityZones, zone[strings.LastIndex(zone, "-")+1:])
	}
	if p.Failure != "" {
		to.Status.ProvisioningError = &problem{"UpgradeFailed", p.Failure}
	}
	return w
}

type upgradeProfile struct {
	Properties struct {
		KubernetesVersion string    `json:"kubernetesVersion"`
		Upgrades          []version `json:"upgrades"`
	} `json:"properties"`
}

type version struct {
	KubernetesVersion string `json:"kubernetesVersion"`
}

func (p *Pool) profile() (profile upgradeProfile) {
	profile.Properties.KubernetesVersion = p.Version
	for _, v := range p.offered() {
		profile.Properties.Upgrades = append(profile.Properties.Upgrades, version{v})
	}
	return profile
}
