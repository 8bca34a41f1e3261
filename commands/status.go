package commands

import (
	"context"
	"strconv"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// azurePatience keeps one slow subscription from holding up the whole status.
const azurePatience = 5 * time.Second

func statusVerbs() []Verb {
	return []Verb{{
		Name: "status", Summary: "Show pools, open runs and changes in force", On: Slack | Terminal,
		Args: []Param{{Name: "run", Help: "a run's ID, to show that run alone", Optional: true}}, run: (*Service).status,
	}}
}

// Status is what the status verb reports.
type Status struct {
	Runs     []model.Run     `json:"runs"`
	Changes  []model.Change  `json:"changes"`
	Clusters []ClusterStatus `json:"clusters"`
}

// ClusterStatus is a cluster's pools, or why they could not be read.
type ClusterStatus struct {
	Name  string       `json:"name"`
	Pools []model.Pool `json:"pools"`
	Error string       `json:"error,omitempty"`
}

func (s *Service) status(ctx context.Context, c *Call) (Reply, error) {
	if c.Values["run"] != "" {
		run, err := s.findRun(c)
		if err != nil {
			return Reply{}, err
		}
		card, err := s.Card(run.ID)
		return Reply{View: card, Model: run}, err
	}
	status := Status{Clusters: s.pools(ctx)}
	err := s.Store.View(func(tx *store.Tx) (err error) {
		if status.Runs, err = tx.OpenRuns(); err == nil {
			status.Changes, err = tx.OpenChanges()
		}
		return err
	})
	return Reply{View: statusView(status), Model: status}, err
}

func (s *Service) pools(ctx context.Context) []ClusterStatus {
	ctx, cancel := context.WithTimeout(ctx, azurePatience)
	defer cancel()
	clusters := make([]ClusterStatus, len(s.Fleet))
	var reads sync.WaitGroup
	for i, site := range s.Fleet {
		reads.Go(func() {
			pools, err := site.Azure.Pools(ctx)
			if clusters[i] = (ClusterStatus{Name: site.Name, Pools: pools}); err != nil {
				clusters[i].Error = err.Error()
			}
		})
	}
	reads.Wait()
	return clusters
}

func statusView(status Status) view.View {
	v := view.View{Title: "Status", Lead: view.T("{}, {}.", prose.Count(len(status.Runs), "open run"), prose.Count(len(status.Changes), "open change"))}
	addList(&v, "Runs", status.Runs, runItem)
	addList(&v, "Temporary changes", status.Changes, changeItem)
	table := view.Table{Header: []string{"CLUSTER", "POOL", "VERSION", "NODES", "STATE"}}
	var unread []ClusterStatus
	for _, cluster := range status.Clusters {
		if cluster.Error != "" {
			unread = append(unread, cluster)
		}
		for _, p := range cluster.Pools {
			table.Rows = append(table.Rows, []string{cluster.Name, p.Name, p.Version, strconv.Itoa(p.Count), p.State})
		}
	}
	addList(&v, "Could not be read", unread, func(c ClusterStatus) view.Item {
		return view.Item{Tone: view.Warn, Text: view.T("{}", c.Error)}
	})
	if len(table.Rows) > 0 {
		v.Add(view.Heading("Pools"), table)
	}
	return v
}

// runItem is a run in a list of them.
func runItem(r model.Run) view.Item {
	tone, state := runState(r)
	return view.Item{Tone: tone, Text: view.T("{}", runTitle(r)), Detail: []view.Text{state}}
}
