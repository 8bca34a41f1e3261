package aks

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// answering returns a client to which ARM gives one body for everything.
func answering(t *testing.T, body string) *Client {
	t.Helper()
	return clients(t, 1, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) })[0]
}

func TestAPoolIsReadInEachShapeThatARMGives(t *testing.T) {
	const scaleSet = `"count":3,"vmSize":"D4",`
	for properties, want := range map[string]string{
		scaleSet + `"provisioningState":"succeeded","orchestratorVersion":"1.33","currentOrchestratorVersion":"1.33.4"`:    "3 D4 1.33.4 Succeeded",
		scaleSet + `"provisioningState":"Cancelled","orchestratorVersion":"1.33.4"`:                                        "3 D4 1.33.4 Canceled",
		scaleSet + `"provisioningState":"Upgrading","orchestratorVersion":"1.34.1","currentOrchestratorVersion":"1.33.4"`:  "3 D4 1.34.1 Upgrading",
		scaleSet + `"provisioningState":"Migrating","orchestratorVersion":"1.33.4","currentOrchestratorVersion":"1.33.10"`: "3 D4 1.33.10 Migrating",
		scaleSet + `"provisioningState":"Succeeded","orchestratorVersion":"1.33.4","powerState":{"code":"Stopped"}`:        "0 D4 1.33.4 Succeeded",
		`"provisioningState":"Succeeded","orchestratorVersion":"1.33.4","type":"VirtualMachines",` +
			`"virtualMachineNodesStatus":[{"size":"D2","count":1},{"size":"D8","count":4}]`: "5 D8 1.33.4 Succeeded",
	} {
		p, err := answering(t, `{"properties":{`+properties+`}}`).Pool(t.Context(), "p")
		if got := fmt.Sprint(p.Count, " ", p.VMSize, " ", p.Version, " ", p.State); got != want || err != nil {
			t.Errorf("%s\ngave %s, %v; want %s", properties, got, err, want)
		}
	}
}

func TestAnUpgradeLeavesThePoolsSnapshotBehind(t *testing.T) {
	var sent []byte
	c := clients(t, 1, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			sent, _ = io.ReadAll(r.Body)
		}
		fmt.Fprint(w, `{"name":"p","properties":{"provisioningState":"Succeeded","creationData":{"sourceResourceId":"snapshot"}}}`)
	})[0]
	seen, _ := c.Pool(t.Context(), "p")
	if err := c.SetSurge(t.Context(), seen); err != nil || !strings.Contains(string(sent), "snapshot") {
		t.Errorf("a new setting sent %s: %v", sent, err)
	}
	if err := c.Upgrade(t.Context(), seen, "1.34.1"); err != nil || strings.Contains(string(sent), "snapshot") {
		t.Errorf("an upgrade sent %s: %v", sent, err)
	}
}

func TestAPreviewVersionIsNotOnOffer(t *testing.T) {
	const upgrades = `"upgrades":[{"kubernetesVersion":"1.34.1"},{"kubernetesVersion":"1.34.2","isPreview":true}]`
	c := answering(t, `{"properties":{`+upgrades+`,"controlPlaneProfile":{`+upgrades+`}}}`)
	offer, _ := c.Offer(t.Context(), "p")
	ahead, _ := c.ControlPlaneOffer(t.Context())
	if got := fmt.Sprint(offer.Versions, ahead); got != "[1.34.1] [1.34.1]" {
		t.Errorf("got %s", got)
	}
}

func TestWherePodsGetTheirAddresses(t *testing.T) {
	for network, want := range map[string]string{
		`"networkPlugin":"azure"`: " false",
		`"networkPlugin":"azure","networkPluginMode":"overlay","podCidr":"10.0.0.0/12"`: "10.0.0.0/12 false",
		`"networkPlugin":"kubenet"`:                      "10.244.0.0/16 false",
		`"networkPlugin":"none","podCidr":"10.0.0.0/22"`: " true",
	} {
		plane, err := answering(t, `{"properties":{"networkProfile":{`+network+`}}}`).ControlPlane(t.Context())
		if got := fmt.Sprint(plane.PodRange, " ", plane.OwnCNI); got != want || err != nil {
			t.Errorf("%s gave %q, %v", network, got, err)
		}
	}
}
