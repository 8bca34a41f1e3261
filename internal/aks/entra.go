package aks

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// serverScope names the application that every AKS API server accepts tokens for.
const serverScope = "6dae42f8-4368-4678-94ff-3960e28e3630/.default"

// APIServer returns the way to the cluster's API server as Sluice's Azure identity.
// It makes no request: ARM is asked for the address on first use.
func (c *Client) APIServer() (*rest.Config, error) {
	if _, fixed := c.credential.(bearer); fixed {
		return nil, errors.New("entra needs a credential that can ask for tokens, and azure.credential: token is good for ARM alone")
	}
	return &rest.Config{Host: "https://" + c.name, Transport: &entra{Client: c}}, nil
}

type entra struct {
	*Client

	mu      sync.Mutex
	route   route
	doubted time.Time
}

// route is all that one request needs. It is renewed whole, so a rotated CA is picked up.
type route struct {
	server    *url.URL
	transport http.RoundTripper
	token     azcore.AccessToken
}

func (e *entra) RoundTrip(r *http.Request) (*http.Response, error) {
	via, err := e.current(r.Context())
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Host, r.Host = via.server.Host, ""
	r.Header.Set("Authorization", "Bearer "+via.token.Token)
	reply, err := via.transport.RoundTrip(r)
	if _, rotated := errors.AsType[*tls.CertificateVerificationError](err); rotated {
		e.doubt()
	}
	return reply, err
}

// doubt has the next request renew the route, whose token may be good for a day yet.
// Every watch fails at once, so ARM is asked only once a minute.
func (e *entra) doubt() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.doubted) > time.Minute {
		e.route.token, e.doubted = azcore.AccessToken{}, time.Now()
	}
}

func (e *entra) current(ctx context.Context) (route, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Until(e.route.token.ExpiresOn) > 2*time.Minute {
		return e.route, nil
	}
	// A restore must not wait for ARM, so the address that worked before will do.
	if err := e.locate(ctx); err != nil && e.route.server == nil {
		return route{}, err
	}
	token, err := e.credential.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{serverScope}})
	if err != nil {
		return route{}, explain("get a token for "+e.name, err)
	}
	e.route.token = token
	return e.route, nil
}

// locate keeps only the address and the CA of the kubeconfig that ARM hands out.
// Its user is a kubelogin command, which is never run.
func (e *entra) locate(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	reply, err := e.clusters.ListClusterUserCredentials(ctx, e.group, e.name, nil)
	if err != nil {
		return explain("find the API server of "+e.name, err)
	}
	for _, file := range values(reply.Kubeconfigs) {
		kubeconfig, err := clientcmd.Load(file.Value)
		if err != nil {
			return fmt.Errorf("read the kubeconfig of %s: %w", e.name, err)
		}
		for _, cluster := range kubeconfig.Clusters {
			server, badURL := url.Parse(cluster.Server)
			transport, badCA := rest.TransportFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{CAData: cluster.CertificateAuthorityData}})
			if err := cmp.Or(badURL, badCA); err != nil {
				return fmt.Errorf("read the kubeconfig of %s: %w", e.name, err)
			}
			e.route.server, e.route.transport = server, transport
			return nil
		}
	}
	return fmt.Errorf("the kubeconfig of %s names no server", e.name)
}
