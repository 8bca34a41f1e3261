package fakeazure

import (
	"net/http"
	"regexp"
	"strconv"
)

// What the stand-in's pools are made of.
const (
	Region  = "westeurope"
	size    = "Standard_D4s_v5"
	family  = "standardDSv5Family"
	vCPUs   = 4
	maxPods = 30
	network = "/subscriptions/" + Subscription + "/resourceGroups/rg-network/providers/Microsoft.Network/virtualNetworks/vnet-prod"
	subnet  = network + "/subnets/snet-aks"
)

// Room is what the subscription has left for surge nodes. Each takes 4 vCPUs and
// 31 addresses.
type Room struct{ VCPUs, Addresses int }

// SetRoom changes what is left. There is plenty until it is called.
func (a *Azure) SetRoom(room Room) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.room = &room
}

func (a *Azure) left() Room {
	if a.room == nil {
		return Room{VCPUs: 400, Addresses: 4000}
	}
	return *a.room
}

type object = map[string]any

func collection(items ...object) reply { return reply{http.StatusOK, object{"value": items}} }

var capacityRoute = regexp.MustCompile(`(?i)^(?:/subscriptions/[^/]+/providers/Microsoft\.Compute/(?:(skus)|locations/` + Region + `/(usages))|` + network + `/usages)$`)

// capacity answers the reads of sizes, quota and addresses.
func (a *Azure) capacity(parts []string) reply {
	const usedVCPUs, usedAddresses = 96, 744
	switch {
	case parts[1] != "":
		return collection(
			object{"resourceType": "disks", "name": "Premium_LRS"},
			object{"resourceType": "virtualMachines", "name": size, "family": family, "capabilities": []object{{"name": "vCPUs", "value": strconv.Itoa(vCPUs)}}},
		)
	case parts[2] != "":
		return collection(
			object{"name": object{"value": "cores"}, "currentValue": usedVCPUs, "limit": 1000},
			object{"name": object{"value": "StandardDSv5Family"}, "currentValue": usedVCPUs, "limit": usedVCPUs + a.left().VCPUs},
		)
	}
	return collection(object{"id": subnet, "currentValue": usedAddresses, "limit": usedAddresses + a.left().Addresses})
}
