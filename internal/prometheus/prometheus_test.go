package prometheus_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/sandbox"
)

func connect(t *testing.T, cfg config.Prometheus, serve http.HandlerFunc) *prometheus.Client {
	t.Helper()
	server := httptest.NewServer(serve)
	t.Cleanup(server.Close)
	cfg.URL = server.URL
	client, err := prometheus.New(cfg, sandbox.Loopback())
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func vector(series, warnings string) string {
	return fmt.Sprintf(`{"status":"success","data":{"resultType":"vector","result":[%s]},"warnings":[%s]}`, series, warnings)
}

func value(v string) string { return fmt.Sprintf(`{"metric":{},"value":[1,%q]}`, v) }

func TestOnlyAWholeNumberInBoundsIsSound(t *testing.T) {
	cfg := config.Prometheus{Signals: []config.Signal{{Name: "errors", Query: "q", Max: new(10.0)}}}
	for name, c := range map[string]struct {
		status            int
		body, breach, err string
	}{
		"a number":                        {body: vector(value("3"), "")},
		"a scalar":                        {body: `{"status":"success","data":{"resultType":"scalar","result":[1,"11"]}}`, breach: "is 11"},
		"one idle series of two":          {body: vector(value("NaN")+","+value("3"), "")},
		"infinity":                        {body: vector(value("+Inf"), ""), breach: "+Inf"},
		"advice on the query":             {body: vector(value("3"), `"PromQL info: metric might not be a counter"`)},
		"no series":                       {body: vector("", ""), err: "or vector(0)"},
		"only 0/0":                        {body: vector(value("NaN"), ""), err: "> 0"},
		"part of the data":                {body: vector(value("0"), `"store 10.0.0.1 is unavailable"`), err: "store 10.0.0.1"},
		"part of the data, out of bounds": {body: vector(value("11"), `"store 10.0.0.1 is unavailable"`), breach: "is 11"},
		"a native histogram":              {body: vector(`{"metric":{},"histogram":[1,{"count":"20","sum":"900"}]}`, ""), err: "histogram_quantile"},
		"a range":                         {body: `{"status":"success","data":{"resultType":"matrix","result":[]}}`, err: "instant vector"},
		"other JSON":                      {body: `{}`, err: "prometheus.url"},
		"no data":                         {body: `{"status":"success","data":null}`, err: "prometheus.url"},
		"a sign-in page":                  {body: `<html>`, err: "bad_response"},
		"a bad query":                     {status: 400, body: `{"status":"error","errorType":"bad_data","error":"parse error"}`, err: "parse error"},
		"a query that timed out":          {status: 503, body: `{"status":"error","errorType":"timeout","error":"query timed out"}`, err: "query timed out"},
	} {
		t.Run(name, func(t *testing.T) {
			r := connect(t, cfg, func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(max(c.status, http.StatusOK))
				fmt.Fprint(w, c.body)
			}).Read(t.Context(), cfg, nil)[0]
			if (r.Err == nil) != (c.err == "") || !strings.Contains(fmt.Sprint(r.Err), c.err) || (r.Breach == "") != (c.breach == "") || !strings.Contains(r.Breach, c.breach) {
				t.Errorf("breach %q, error %v", r.Breach, r.Err)
			}
		})
	}
}

func tokenFile(t *testing.T, file, token string) config.Prometheus {
	t.Helper()
	if err := os.WriteFile(file, []byte(token), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Prometheus{Token: config.Secret{File: file}}
}

func TestARotatedTokenIsUsed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	client := connect(t, tokenFile(t, file, "old"), func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer new" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, vector("", ""))
	})
	tokenFile(t, file, "new\r\n")
	if _, err := client.Query(t.Context(), "q", time.Now()); err != nil {
		t.Error(err)
	}
}

func TestTheTokenDoesNotFollowARedirect(t *testing.T) {
	signIn := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("another server was sent %q", r.Header.Get("Authorization"))
	}))
	defer signIn.Close()
	client := connect(t, tokenFile(t, filepath.Join(t.TempDir(), "token"), "secret"), func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, signIn.URL, http.StatusFound)
	})
	if _, err := client.Query(t.Context(), "q", time.Now()); !strings.Contains(fmt.Sprint(err), "redirect") {
		t.Errorf("got %v", err)
	}
}
