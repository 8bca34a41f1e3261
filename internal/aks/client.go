// Package aks is Sluice's client for Azure Resource Manager.
package aks

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/sluice/sluice/internal/config"
)

// Account is one Azure identity, shared by every cluster.
type Account struct {
	credential azcore.TokenCredential
	options    arm.ClientOptions
	poll       time.Duration
	shared     map[string]*shared
}

// SignIn prepares the configured credential. It makes no request.
func SignIn(cfg config.Azure, transport http.RoundTripper) (*Account, error) {
	options := azcore.ClientOptions{
		Cloud: cloud.Configuration{
			Services: map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: cfg.Endpoint, Audience: cfg.Endpoint}},
		},
		// The configuration admits http for a loopback address only.
		InsecureAllowCredentialWithHTTP: strings.HasPrefix(cfg.Endpoint, "http://"),
		Transport:                       &http.Client{Transport: transport, Timeout: 30 * time.Second},
	}
	credential, err := credentialFor(cfg, options)
	if err != nil {
		return nil, fmt.Errorf("azure.credential: %w", err)
	}
	// Workers retry, after reading the pool. A repeated PUT could resume a failed upgrade.
	options.Retry.MaxRetries = -1
	return &Account{credential, arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}, cfg.Poll.Duration, map[string]*shared{}}, nil
}

func credentialFor(cfg config.Azure, options azcore.ClientOptions) (azcore.TokenCredential, error) {
	switch cfg.Credential {
	case config.WorkloadIdentity:
		return azidentity.NewWorkloadIdentityCredential(&azidentity.WorkloadIdentityCredentialOptions{ClientOptions: options, TenantID: cfg.TenantID, ClientID: cfg.ClientID})
	case config.AzureCLI:
		return azidentity.NewAzureCLICredential(&azidentity.AzureCLICredentialOptions{TenantID: cfg.TenantID})
	}
	secret, err := cfg.Secret.Read()
	if err != nil {
		return nil, err
	}
	if cfg.Credential == config.ClientSecret {
		return azidentity.NewClientSecretCredential(cfg.TenantID, cfg.ClientID, secret, &azidentity.ClientSecretCredentialOptions{ClientOptions: options})
	}
	return bearer(cfg.Secret), nil
}

// bearer reads its token again every few minutes, so that it can be rotated.
type bearer config.Secret

func (b bearer) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := config.Secret(b).Read()
	return azcore.AccessToken{Token: token, ExpiresOn: time.Now().Add(6 * time.Minute)}, err
}

// Client reaches one AKS cluster.
type Client struct {
	subscription, group, name string
	terraform                 func(pool string) bool
	credential                azcore.TokenCredential

	pools       *armcontainerservice.AgentPoolsClient
	clusters    *armcontainerservice.ManagedClustersClient
	maintenance *armcontainerservice.MaintenanceConfigurationsClient
	// plain makes the three reads that would otherwise need the compute and network SDKs.
	plain *arm.Client

	*shared
	recent  recent
	profile atomic.Pointer[readProfile]
}

// shared is what the clusters of one subscription have in common.
type shared struct {
	pace *pace
	// sizes maps a region to its sizeList.
	sizes sync.Map
}

// Cluster returns the client for a configured cluster. It is not safe for concurrent use.
func (a *Account) Cluster(c *config.Cluster) (*Client, error) {
	subscription := strings.ToLower(c.Subscription)
	if a.shared[subscription] == nil {
		a.shared[subscription] = &shared{pace: newPace(a.poll)}
	}
	options := a.options
	options.PerCallPolicies = []policy.Policy{a.shared[subscription].pace}
	factory, err := armcontainerservice.NewClientFactory(c.Subscription, a.credential, &options)
	if err != nil {
		return nil, err
	}
	plain, err := arm.NewClient("sluice", "v1.0.0", a.credential, &options)
	return &Client{
		subscription: c.Subscription, group: c.ResourceGroup, name: c.Name, terraform: c.Upgrade.Terraformed, credential: a.credential,
		pools: factory.NewAgentPoolsClient(), clusters: factory.NewManagedClustersClient(), maintenance: factory.NewMaintenanceConfigurationsClient(),
		plain: plain, shared: a.shared[subscription],
	}, err
}

// Flags names the cluster to the az command.
func (c *Client) Flags() string {
	return fmt.Sprintf("--subscription %s --resource-group %q --cluster-name %s", c.subscription, c.group, c.name)
}
