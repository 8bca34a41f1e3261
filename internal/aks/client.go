// Package aks is Sluice's client for Azure Resource Manager.
package aks

import (
	"context"
	"fmt"
	"net/http"
	"strings"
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
	options    *arm.ClientOptions
}

// SignIn prepares the configured credential. It makes no request.
func SignIn(cfg config.Azure, transport http.RoundTripper) (*Account, error) {
	options := azcore.ClientOptions{
		Cloud: cloud.Configuration{
			ActiveDirectoryAuthorityHost: cloud.AzurePublic.ActiveDirectoryAuthorityHost,
			Services:                     map[cloud.ServiceName]cloud.ServiceConfiguration{cloud.ResourceManager: {Endpoint: cfg.Endpoint, Audience: cfg.Endpoint}},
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
	return &Account{credential, &arm.ClientOptions{ClientOptions: options, DisableRPRegistration: true}}, nil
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
	group, name string
	pools       *armcontainerservice.AgentPoolsClient
}

// Cluster returns the client for a configured cluster.
func (a *Account) Cluster(c *config.Cluster) (*Client, error) {
	pools, err := armcontainerservice.NewAgentPoolsClient(c.Subscription, a.credential, a.options)
	return &Client{group: c.ResourceGroup, name: c.Name, pools: pools}, err
}
