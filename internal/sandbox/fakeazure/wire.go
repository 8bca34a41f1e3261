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
		MaxPods                    int      `json:"maxPods"`
		VnetSubnetID               string   `json:"vnetSubnetID"`
		ScaleSetPriority           string   `json:"scaleSetPriority,omitempty"`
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
	to.ETag, to.Count, to.VMSize, to.Mode = strconv.Itoa(p.etag), p.Count, size, strings.ToUpper(p.Mode[:1])+p.Mode[1:]
	to.OrchestratorVersion, to.CurrentOrchestratorVersion, to.NodeImageVersion, to.ProvisioningState = p.Version, p.Version, p.Image, p.State
	to.UpgradeSettings.MaxSurge, to.UpgradeSettings.MaxUnavailable = p.MaxSurge, p.MaxUnavailable
	to.MaxPods, to.VnetSubnetID = maxPods, subnet
	if p.Spot {
		to.ScaleSetPriority = "Spot"
	}
	for _, zone := range p.Zones {
		// ARM says "1" where a node's label says "westeurope-1".
		to.AvailabilityZones = append(to.AvailabilityZones, zone[strings.LastIndex(zone, "-")+1:])
	}
	if p.Failure != "" {
		to.Status.ProvisioningError = &problem{"UpgradeFailed", p.Failure}
	}
	return w
}

func (c *Cluster) wire() object {
	return object{"name": c.Name, "location": Region, "properties": object{
		"provisioningState": "Succeeded", "currentKubernetesVersion": c.version(),
		"powerState": object{"code": "Running"}, "networkProfile": object{"networkPlugin": "azure"},
	}}
}

func profile(current string, offered []string) object {
	var upgrades []object
	for _, v := range offered {
		upgrades = append(upgrades, object{"kubernetesVersion": v})
	}
	return object{"kubernetesVersion": current, "upgrades": upgrades}
}
