package app

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sluice/sluice/store"
)

// health answers probes and scrapes. They are not authenticated, so they get counts
// by cluster and nothing else: no person, object, reason or ID.
type health struct {
	db        store.DB
	clusters  []string
	connected func() bool
}

func (h health) routes() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(h, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	// Slack is no part of liveness: a restart would only interrupt restores.
	mux.Handle("GET /healthz", probe(h.alive))
	mux.Handle("GET /readyz", probe(h.ready))
	return mux
}

func probe(check func() error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := check(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
}

// errUnreadable stands in for the cause, which may quote a record.
var errUnreadable = errors.New("the database cannot be read; see the log")

func (h health) alive() error {
	if h.db.View(func(*store.Tx) error { return nil }) != nil {
		return errUnreadable
	}
	return nil
}

func (h health) ready() error {
	if !h.connected() {
		return errors.New("not connected to Slack")
	}
	return h.alive()
}

// perCluster avoids the label "cluster", which many scrapers set to where Sluice runs.
func perCluster(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"aks_cluster"}, nil)
}

var (
	buildInfo       = prometheus.NewDesc("sluice_build_info", "Always 1.", []string{"version"}, nil)
	slackConnected  = prometheus.NewDesc("sluice_slack_connected", "1 while commands and clicks can reach the bot.", nil, nil)
	runsOpen        = perCluster("sluice_runs_open", "Runs that have not closed.")
	requestsPending = perCluster("sluice_requests_pending", "Requests that await an approver.")
	changesLive     = perCluster("sluice_changes_live", "Temporary changes that the cluster may hold.")
	restoresOverdue = perCluster("sluice_restores_overdue", "Changes whose restore is failing or late.")
	outboxWaiting   = perCluster("sluice_outbox_waiting", "1 while a message waits to be posted in Slack.")

	clusterGauges = []*prometheus.Desc{runsOpen, requestsPending, changesLive, restoresOverdue, outboxWaiting}
)

// Describe implements prometheus.Collector. It describes nothing, since the clusters
// are known only once the store has been read.
func (health) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector. It reads the store on each scrape, so the
// numbers are right from the first one after a restart.
func (h health) Collect(out chan<- prometheus.Metric) {
	connected := 0.0
	if h.connected() {
		connected = 1
	}
	out <- prometheus.MustNewConstMetric(buildInfo, prometheus.GaugeValue, 1, Version())
	out <- prometheus.MustNewConstMetric(slackConnected, prometheus.GaugeValue, connected)
	clusters, err := store.Read(h.db, h.tally)
	if err != nil {
		out <- prometheus.NewInvalidMetric(restoresOverdue, errUnreadable)
		return
	}
	for name, values := range clusters {
		for _, gauge := range clusterGauges {
			out <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, values[gauge], name)
		}
	}
}

// gauges are one cluster's numbers.
type gauges map[*prometheus.Desc]float64

// tally also counts for a cluster that has left the configuration with a change in force.
func (h health) tally(tx *store.Tx) (map[string]gauges, error) {
	clusters := map[string]gauges{}
	of := func(cluster string) gauges {
		if clusters[cluster] == nil {
			clusters[cluster] = gauges{}
		}
		return clusters[cluster]
	}
	for _, name := range h.clusters {
		of(name)
	}
	runs, runsErr := tx.OpenRuns()
	for _, r := range runs {
		of(r.Cluster)[runsOpen]++
	}
	requests, requestsErr := tx.PendingRequests()
	for _, r := range requests {
		of(r.Cluster)[requestsPending]++
	}
	changes, changesErr := tx.OpenChanges()
	for _, c := range changes {
		if c.State.Live() {
			of(c.Cluster)[changesLive]++
		}
		if c.Overdue(time.Now()) {
			of(c.Cluster)[restoresOverdue]++
		}
	}
	backlog, backlogErr := tx.Backlog()
	for _, cluster := range backlog {
		of(cluster)[outboxWaiting] = 1
	}
	return clusters, errors.Join(runsErr, requestsErr, changesErr, backlogErr)
}
