package config

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"time"
)

// Credential names a way to sign in to Azure. There is no default chain: a tool
// with write access should not guess who it is.
type Credential string

// The credentials.
const (
	WorkloadIdentity Credential = "workload-identity"
	ClientSecret     Credential = "client-secret"
	AzureCLI         Credential = "azure-cli"
	// BearerToken is an ARM token that something else keeps fresh.
	BearerToken Credential = "token"
)

// Azure is how Sluice reaches Azure Resource Manager.
type Azure struct {
	Credential Credential `json:"credential"`
	TenantID   string     `json:"tenantID,omitempty"`
	ClientID   string     `json:"clientID,omitempty"`
	// Secret is the client secret or the bearer token.
	Secret   Secret `json:"secret,omitzero"`
	Endpoint string `json:"endpoint"`
	// Poll is how often an open run reads its pool.
	// It also sets the pace: ten reads a subscription in that time.
	Poll Duration `json:"poll,omitzero"`
	// Survey is how often the pools of a cluster with no run are read.
	Survey Duration `json:"survey,omitzero"`
}

func (a *Azure) settle(k key) {
	switch a.Credential = Credential(strings.ToLower(string(a.Credential))); a.Credential {
	case WorkloadIdentity, AzureCLI:
	case ClientSecret:
		k.at("tenantID").matches(a.TenantID, guid, "a tenant ID")
		k.at("clientID").matches(a.ClientID, guid, "a client ID")
		a.Secret.settle(k.at("secret"), "AZURE_CLIENT_SECRET")
	case BearerToken:
		a.Secret.settle(k.at("secret"), "AZURE_ACCESS_TOKEN")
	default:
		k.at("credential").must(false, "choose %s, %s, %s or %s", WorkloadIdentity, ClientSecret, AzureCLI, BearerToken)
	}
	a.Endpoint = cmp.Or(a.Endpoint, "https://management.azure.com")
	k.at("endpoint").endpoint(a.Endpoint)
	a.Poll.or(20 * time.Second)
	a.Survey.or(5 * time.Minute)
}

// Kubernetes is how Sluice reaches one cluster's API server.
type Kubernetes struct {
	// InCluster uses the service account of Sluice's own pod.
	InCluster  bool   `json:"inCluster,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	Context    string `json:"context,omitempty"`
	// Entra asks ARM where the server is, and signs in to it as the Azure identity.
	Entra bool `json:"entra,omitempty"`
	// Pod is Sluice's own pod, as namespace/name, in case it runs in this cluster.
	Pod string `json:"pod,omitempty"`
}

func (c *Kubernetes) settle(k key) {
	ways := slices.DeleteFunc([]bool{c.Kubeconfig != "", c.InCluster, c.Entra}, func(given bool) bool { return !given })
	k.must(len(ways) == 1, "give kubeconfig or inCluster: true or entra: true, one of the three")
	if name := os.Getenv("POD_NAME"); c.Pod == "" && name != "" {
		c.Pod = os.Getenv("POD_NAMESPACE") + "/" + name
	}
	k.at("context").must(c.Context == "" || c.Kubeconfig != "", "needs kubeconfig")
}
