// Package fakeprometheus stands in for Prometheus's query API. It knows no PromQL:
// every query gives the one gauge.
package fakeprometheus

import (
	"fmt"
	"net/http"
	"sync"
	"time"
)

// Gauge is a server of one series. It also serves /metrics, for a real Prometheus to scrape.
type Gauge struct {
	// Name is the series' name under /metrics.
	Name string

	mu    sync.Mutex
	value float64
}

// Set changes the value, for the past too.
func (g *Gauge) Set(value float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.value = value
}

func (g *Gauge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	sample := fmt.Sprintf(`[%d,"%g"]`, time.Now().Unix(), g.value)
	switch r.URL.Path {
	case "/api/v1/query":
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"vector","result":[{"metric":{},"value":%s}]}}`, sample)
	case "/api/v1/query_range":
		fmt.Fprintf(w, `{"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[%s]}]}}`, sample)
	case "/metrics":
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "%s %g\n", g.Name, g.value)
	default:
		http.NotFound(w, r)
	}
}
