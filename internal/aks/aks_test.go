package aks

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"k8s.io/client-go/util/cert"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// inProcess is ARM with no socket, so that it runs on virtual time.
type inProcess http.HandlerFunc

func (serve inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	serve(w, r)
	reply := w.Result()
	reply.Request = r
	return reply, nil
}

// echo gives tokens that name their scope, and that last that long.
type echo time.Duration

func (e echo) GetToken(_ context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: o.Scopes[0], ExpiresOn: time.Now().Add(time.Duration(e))}, nil
}

// clients returns n clusters of one subscription, at the default pace.
func clients(t *testing.T, n int, arm inProcess) (all []*Client) {
	t.Helper()
	account, err := SignIn(config.Azure{Credential: config.AzureCLI, Endpoint: "http://127.0.0.1", Poll: config.Duration{Duration: 20 * time.Second}}, arm)
	if err != nil {
		t.Fatal(err)
	}
	account.credential = echo(time.Minute)
	for i := range n {
		c, err := account.Cluster(&config.Cluster{Subscription: "s", ResourceGroup: "g", Name: fmt.Sprint("c", i)})
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, c)
	}
	return all
}

func pool(state string) string {
	return fmt.Sprintf(`{"name":"p","properties":{"provisioningState":%q,"eTag":"7","orchestratorVersion":"1.33","nodeImageVersion":"old","upgradeSettings":{"maxSurge":"1","drainTimeoutInMinutes":45}}}`, state)
}

func TestEveryKnownErrorHasAPlainDiagnosis(t *testing.T) {
	for said, want := range map[string]string{
		"UpgradeFailed: Drain node n1 failed when evicting pod web-1. PDB debug info: shop/web-1 blocked by pdb web with 0 unready pods": "drain of n1 timed out: budget web would not let shop/web-1 go",
		"UpgradeFailed: Drain node n1 failed when evicting pod web-1.":                                                                   "timed out on pod web-1. Clear",
		`UpgradeFailed: Drain node n1 failed when evicting pod db-0: admission webhook "guard.example" denied`:                           "Webhook guard.example refused",
		"UpgradeFailed: Cordoned nodes have used all surge nodes. Drain node n1 failed when evicting pod a":                              "quarantined",
		"PodDrainFailure: x": "A drain timed out",
		"UnsatisfiablePDB: PDB shop/web has maxunavailble == 0":                                                              "Budget shop/web can never",
		"UnsatisfiablePDB: PDB a/b has minAvailable(3) >= expectedPods(3)":                                                   "Budget a/b can never",
		"QuotaExceeded: Maximum allowed: 10, Current in use: 8, Additional requested: 4":                                     "needs 4 vCPUs, and 8 of 10",
		"ErrCode_InsufficientVCPUQuota: Insufficient vcpu quota requested 8, remaining 2 for family DSv5 for region westus.": "family DSv5 has 2 left in westus.",
		"InsufficientSubnetSize: Pre-allocated IPs 93 exceeds IPs available 27 in Subnet Cidr 10.0.0.0/27.":                  "10.0.0.0/27 has 27",
		"UpgradeFailed: Code='SubnetIsFull'":                                                                                 "no addresses left",
		"AllocationFailed: Allocation failed.":                                                                               "free in the region",
		"UpgradeFailed: Allocation failed. SubCode: ZonalAllocationFailed":                                                   "one of the pool's zones",
		"OverconstrainedAllocationRequest: Allocation failed.":                                                               "constraints",
		"OperationNotAllowed: Another operation (Scaling) is in progress":                                                    "waits for it",
		"OperationNotAllowed: there's an in-progress update":                                                                 "waits for it",
		"OperationNotAllowed: The cluster is in a stopped state":                                                             "Start it first",
		"OperationNotAllowed: Operation is not allowed because there's an in progress update node pool operation":            "waits for it",
		"OperationNotAllowed: exceeding approved Cores quota. Current Limit: 10, Current Usage: 8, Additional Required: 4":   "needs 4 vCPUs, and 8 of 10",
		"EtagMismatch: x":                  "waits for it",
		"AKSOperationPreempted: x":         "took over",
		"AKSOperationPreemptedByDelete: x": "deleted the pool",
		"NodePoolMcVersionIncompatible: x": "control plane first",
		"Throttled: x":                     "throttling",
		"LinkedAuthorizationFailed: x":     "subnets/join/action",
		"AuthorizationFailed: x":           "setup check",
		"ScopeLocked: x":                   "resource lock",
	} {
		if plain, original, _ := strings.Cut(Diagnose(said), "Azure said: "); !strings.Contains(plain, want) || !strings.HasPrefix(original, said) {
			t.Errorf("%s\ngave: %s", said, Diagnose(said))
		}
	}
}

func TestOnlyANoThatWillStayNoIsARefusal(t *testing.T) {
	for _, c := range []struct {
		status        int
		body          string
		refused, busy bool
	}{
		{400, `{"code":"InsufficientSubnetSize","message":"x","details":null}`, true, false},
		{403, `{"error":{"code":"AuthorizationFailed","message":"x"}}`, true, false},
		{409, `{"code":"OperationNotAllowed","message":"Another operation (Scaling) is in progress"}`, false, true},
		{409, `{"code":"OperationNotAllowed","message":"The cluster is stopped"}`, true, false},
		{409, `{"error":{"code":"QuotaExceeded","message":"x"}}`, true, false},
		{409, `{"code":"OperationNotAllowed","message":"Current Limit: 10, Current Usage: 8, Additional Required: 4"}`, true, false},
		{412, `{}`, false, true},
		{429, `{"code":"Throttled"}`, false, false},
		{502, `<html>`, false, false},
	} {
		err := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) })[0].Abort(t.Context(), "p")
		if err == nil || model.Refused(err) != c.refused || errors.Is(err, ErrBusy) != c.busy || strings.Contains(err.Error(), "\n") {
			t.Errorf("%d %s gave %v", c.status, c.body, err)
		}
	}
}

func TestTheCauseIsFoundInAnErrorsDetails(t *testing.T) {
	_, err := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"code":"BadRequest","message":"See details.","details":[{"code":"SubnetIsFull","message":"x"}]}}`, http.StatusBadRequest)
	})[0].Pools(t.Context())
	if err == nil || !strings.Contains(err.Error(), "no addresses left") {
		t.Errorf("got %v", err)
	}
}

func TestAFailedSignInIsOneLine(t *testing.T) {
	reply, _ := inProcess(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"invalid_client","error_description":"AADSTS7000222: The client secret has expired.\r\nTrace ID: 1"}`, http.StatusUnauthorized)
	}).RoundTrip(httptest.NewRequest(http.MethodPost, "http://127.0.0.1/token", nil))
	defer reply.Body.Close()
	err := explain("read pool p", &azidentity.AuthenticationFailedError{RawResponse: reply})
	if said := err.Error(); model.Refused(err) || strings.Contains(said, "\n") || !strings.Contains(said, "Sluice's credential") || !strings.Contains(said, "secret has expired") {
		t.Errorf("got %v", err)
	}
}

func TestSetSurgeNeverResumesAnUpgrade(t *testing.T) {
	for _, c := range []struct {
		seen, now string
		want      error
	}{{"Succeeded", "Succeeded", nil}, {"Failed", "Failed", ErrHalted}, {"Canceled", "Canceled", ErrHalted}, {"Upgrading", "Upgrading", ErrBusy}, {"Succeeded", "Failed", ErrBusy}} {
		var sent string
		err := clients(t, 1, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				body, _ := io.ReadAll(r.Body)
				sent = fmt.Sprint(r.Header["if-match"], string(body)) //nolint:staticcheck // The SDK's own spelling.
			}
			fmt.Fprint(w, pool(c.now))
		})[0].SetSurge(t.Context(), model.Pool{Name: "p", State: c.seen, ETag: "7", MaxSurge: "3"})
		if !errors.Is(err, c.want) || (sent != "") != (c.want == nil) {
			t.Errorf("seen %s, now %s: %v, and sent %s", c.seen, c.now, err, sent)
		}
		intact := strings.HasPrefix(sent, "[7]") && strings.Contains(sent, `"drainTimeoutInMinutes":45,"maxSurge":"3"`) && strings.Contains(sent, `"1.33"`)
		if sent != "" && (!intact || strings.Contains(sent, "nodeImageVersion")) {
			t.Errorf("sent %s", sent)
		}
	}
}

func TestFiftyOpenRunsStayInsideTheLimitAndLeaveRoomToAbort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		reads := 0
		all := clients(t, 50, func(w http.ResponseWriter, _ *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			reads++
			fmt.Fprintf(w, `{"value":[%s]}`, pool("Upgrading"))
		})
		ctx, stop := context.WithCancel(t.Context())
		var runs sync.WaitGroup
		for _, c := range all {
			runs.Go(func() {
				for ; ctx.Err() == nil; time.Sleep(time.Second) {
					if _, read, err := c.RecentPools(ctx, 20*time.Second); ctx.Err() == nil && (err != nil || time.Since(read) > 200*time.Second) {
						t.Errorf("read %s ago: %v", time.Since(read), err)
					}
				}
			})
		}
		time.Sleep(30 * time.Minute)
		asked := time.Now()
		if _, err := all[0].Pools(ctx); err != nil || time.Since(asked) > 5*time.Second {
			t.Errorf("a fresh read waited %s: %v", time.Since(asked), err)
		}
		stop()
		runs.Wait()
		if limit := 30 + 30*60/2 + 3; reads > limit {
			t.Errorf("%d reads in 30 minutes; the limit is %d", reads, limit)
		}
	})
}

func TestAFloodOfCommandsLeavesARunItsRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintf(w, `{"value":[%s]}`, pool("Upgrading")) })[0]
		var commands sync.WaitGroup
		for range 200 {
			commands.Go(func() { _, _ = c.Pools(Yield(t.Context())) })
		}
		synctest.Wait()
		asked := time.Now()
		if _, err := c.Pools(t.Context()); err != nil || time.Since(asked) > 15*time.Second {
			t.Errorf("the run's read waited %s: %v", time.Since(asked), err)
		}
		commands.Wait()
	})
}

func TestAThrottleIsWaitedOutButHoldsUpNoAbort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		all := clients(t, 2, func(w http.ResponseWriter, r *http.Request) {
			if r.Method != http.MethodGet {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			if reads++; reads == 1 {
				w.Header().Set("Retry-After", "90")
				w.WriteHeader(http.StatusTooManyRequests)
			}
			fmt.Fprint(w, pool("Upgrading"))
		})
		for _, c := range all {
			if _, err := c.Pool(t.Context(), "p"); err == nil || model.Refused(err) || reads != 1 {
				t.Errorf("%d reads: %v", reads, err)
			}
			time.Sleep(44 * time.Second)
		}
		if err := all[0].Abort(t.Context(), "p"); err != nil {
			t.Error(err)
		}
		time.Sleep(3 * time.Second)
		if _, err := all[1].Pool(t.Context(), "p"); err != nil {
			t.Error(err)
		}
	})
}

func TestAThrottleOnQuotaHoldsUpNoReadOfAPool(t *testing.T) {
	c := clients(t, 1, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "Microsoft.Compute") {
			w.Header().Set("Retry-After", "600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, pool("Upgrading"))
	})[0]
	if _, err := c.Quotas(t.Context(), "westeurope"); err == nil {
		t.Error("the quota was read")
	}
	if _, err := c.Pool(t.Context(), "p"); err != nil {
		t.Error(err)
	}
}

func TestAReadFromBeforeAWriteIsNeverReused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c *Client
		state := "Upgrading"
		c = clients(t, 1, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				w.WriteHeader(http.StatusNoContent)
				return
			}
			fmt.Fprintf(w, `{"value":[%s]}`, pool(state))
			if state == "Upgrading" { // The abort overtakes the reply.
				time.Sleep(time.Second)
				state = "Canceling"
				_ = c.Abort(t.Context(), "p")
			}
		})[0]
		for _, want := range []string{"Upgrading", "Canceling"} {
			if pools, _, err := c.RecentPools(t.Context(), time.Hour); err != nil || pools[0].State != want {
				t.Errorf("got %v, %v; want %s", pools, err, want)
			}
		}
	})
}

func TestCapacityIsReadAcrossPages(t *testing.T) {
	const subnet = "/subscriptions/s/resourceGroups/G/providers/Microsoft.Network/virtualNetworks/V/subnets/"
	c := clients(t, 1, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Query().Get("$filter") == "location eq 'westus'":
			fmt.Fprint(w, `{"value":[{"resourceType":"disks","name":"D4"}],"nextLink":"http://127.0.0.1/more"}`)
		case r.URL.Path == "/more":
			fmt.Fprint(w, `{"value":[{"resourceType":"virtualMachines","name":"D4","family":"F","capabilities":[{"name":"vCPUs","value":"4"}],
				"restrictions":[{"type":"Zone","restrictionInfo":{"zones":["2"]}}]}]}`)
		default:
			fmt.Fprintf(w, `{"value":[{"id":"%sa","currentValue":5.0,"limit":251.0},{"id":"%[1]sb","currentValue":-1.0,"limit":-1.0}]}`, strings.ToLower(subnet))
		}
	})[0]
	if size, err := c.Size(t.Context(), "westus", "d4"); err != nil || fmt.Sprint(size) != "{F 4 false [2]}" {
		t.Errorf("got %v, %v", size, err)
	}
	if usage, err := c.Addresses(t.Context(), subnet+"A"); err != nil || usage.Free() != 246 {
		t.Errorf("got %v, %v", usage, err)
	}
	if usage, err := c.Addresses(t.Context(), subnet+"b"); !model.Refused(err) {
		t.Errorf("a subnet that is not counted gave %v, %v", usage, err)
	}
}

func TestAnEntraClusterIsReachedWithItsOwnTokenEvenWhileARMIsDown(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Get("Authorization")) }))
	defer server.Close()
	admin := kube.Client{URL: server.URL, Token: "from-the-kubeconfig", CA: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})}
	asked := 0
	c := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		if asked++; asked > 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		file, _ := json.Marshal(admin.Kubeconfig())
		fmt.Fprintf(w, `{"kubeconfigs":[{"value":%s}]}`, file)
	})[0]
	cfg, err := c.APIServer()
	if err != nil || asked != 0 {
		t.Fatalf("%d requests: %v", asked, err)
	}
	for range 2 {
		reply, err := (&http.Client{Transport: cfg.Transport}).Get(cfg.Host + "/version")
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := io.ReadAll(reply.Body); string(got) != "Bearer "+serverScope {
			t.Errorf("the server was sent %q", got)
		}
		reply.Body.Close()
	}
	if c.credential = (bearer{}); asked != 2 {
		t.Errorf("the route was renewed %d times", asked-1)
	}
	if _, err := c.APIServer(); err == nil {
		t.Error("an ARM token would have been sent to the cluster")
	}
}

func TestARotatedCAIsPickedUpBeforeTheTokenExpires(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	ca, _, _ := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	c := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
		file, _ := json.Marshal((&kube.Client{URL: server.URL, CA: ca}).Kubeconfig())
		fmt.Fprintf(w, `{"kubeconfigs":[{"value":%s}]}`, file)
		ca = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	})[0]
	c.credential = echo(24 * time.Hour)
	cfg, _ := c.APIServer()
	for try, works := range []bool{false, true} {
		reply, err := (&http.Client{Transport: cfg.Transport}).Get(cfg.Host)
		if err == nil {
			reply.Body.Close()
		}
		if (err == nil) != works {
			t.Errorf("try %d: %v", try, err)
		}
	}
}

func TestAKSsOwnSchedulesReadPlainly(t *testing.T) {
	const at = `"startTime":"01:00","utcOffset":"+02:00","durationHours":4`
	for properties, want := range map[string]string{
		`"maintenanceWindow":{"schedule":{"daily":{"intervalDays":3}},` + at + `}`:                                                     "every 3 days at 01:00 UTC+02:00 for 4 h",
		`"maintenanceWindow":{"schedule":{"absoluteMonthly":{"intervalMonths":1,"dayOfMonth":15}},` + at + `}`:                         "every month on day 15 at",
		`"maintenanceWindow":{"schedule":{"relativeMonthly":{"intervalMonths":2,"weekIndex":"Last","dayOfWeek":"Friday"}},` + at + `}`: "every 2 months on the last Friday at",
		`"maintenanceWindow":{"notAllowedDates":[{"start":"2026-12-20","end":"2027-01-03"}],` + at + `}`:                               "not from 2026-12-20 to 2027-01-03",
		`"timeInWeek":[{"day":"Monday","hourSlots":[1,2]}]`:                                                                            "Monday in the hours from 01:00 and 02:00 UTC",
	} {
		got, err := clients(t, 1, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"value":[{"properties":{%s}}]}`, properties)
		})[0].Maintenance(t.Context())
		if err != nil || !strings.Contains(got[0].When, want) {
			t.Errorf("got %v, %v; want %q", got, err, want)
		}
	}
}
