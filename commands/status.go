package commands

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// azurePatience keeps one slow subscription from holding up the whole status.
const azurePatience = 5 * time.Second

func statusVerbs() []Verb {
	return []Verb{{
		Name: "status", Summary: "Show what is open, the coming windows and the pools", On: Slack | Terminal,
		Args: []Param{{Name: "what", Help: "a cluster's name, or an ID such as R-7, C-4 or A-3, to show that alone", Optional: true}}, run: (*Service).status,
	}}
}

// Status is what the status verb reports.
type Status struct {
	Runs     []model.Run     `json:"runs"`
	Requests []model.Request `json:"requests"`
	Changes  []model.Change  `json:"changes"`
	Clusters []ClusterStatus `json:"clusters"`
}

// ClusterStatus is a cluster's windows, and its pools or why they could not be read.
type ClusterStatus struct {
	Name    string         `json:"name"`
	Windows []model.Window `json:"windows,omitempty"`
	// Maintenance is read only when the status is of one cluster.
	Maintenance []model.Maintenance `json:"maintenance,omitempty"`
	Pools       []model.Pool        `json:"pools"`
	// Read is when the pools were.
	Read  time.Time `json:"read,omitzero"`
	Error string    `json:"error,omitempty"`
}

var anyID = regexp.MustCompile(`^(?i)([rca]-?)?\d+$`)

func (s *Service) status(ctx context.Context, c *Call) (Reply, error) {
	sites, typed := s.Fleet, c.Values["what"]
	if typed != "" {
		switch site, err := s.site(c, typed); {
		case err == nil:
			sites = fleet.Fleet{site}
		case anyID.MatchString(typed):
			return s.statusOf(ctx, c, typed)
		case s.Config != nil:
			return Reply{}, err
		}
	}
	status := Status{Clusters: s.clusters(ctx, sites)}
	err := s.Store.View(func(tx *store.Tx) error {
		var failed [3]error
		status.Runs, failed[0] = tx.OpenRuns()
		status.Requests, failed[1] = tx.PendingRequests()
		status.Changes, failed[2] = tx.OpenChanges()
		return errors.Join(failed[:]...)
	})
	elsewhere := func(cluster string) bool { return typed != "" && !strings.EqualFold(cluster, typed) }
	status.Runs = slices.DeleteFunc(status.Runs, func(r model.Run) bool { return elsewhere(r.Cluster) })
	status.Requests = slices.DeleteFunc(status.Requests, func(r model.Request) bool { return elsewhere(r.Cluster) })
	status.Changes = slices.DeleteFunc(status.Changes, func(ch model.Change) bool { return elsewhere(ch.Cluster) })
	v := statusView(status)
	if s.Config == nil {
		if typed != "" {
			v.Title += " of any cluster named " + typed
		}
		v.Add(view.List{{Tone: view.Warn, Text: view.T("No bot is running on this database. Until one is, no run moves on, and only {} puts an expired change back.", view.Code("sluice restore --expired"))}})
	}
	return Reply{View: v, Model: status}, err
}

// statusOf shows one change, request or run. Once that has closed it is history, and for readers.
func (s *Service) statusOf(ctx context.Context, c *Call, id string) (reply Reply, err error) {
	var open bool
	switch {
	case store.IsChange(id):
		var found model.Change
		if found, err = s.findChange(c, id); err == nil {
			asked, _ := store.Get(s.Store, (*store.Tx).Request, found.Request) // An adopted change has none.
			open, reply = found.State.Open(), Reply{Model: found, View: changeView(found, asked)}
		}
	case store.IsRequest(id):
		var found model.Request
		if found, err = s.findRequest(c, id); err == nil {
			open, reply.Model = found.State == model.RequestPending, found
			reply.View, err = store.Get(s.Store, requestCard, found.ID)
		}
	default:
		var found model.Run
		if found, err = s.findRun(c, id); err == nil {
			open, reply.Model = found.Open(), found
			reply.View, err = s.Card(found.ID)
		}
	}
	if err == nil && !open {
		err = s.admit(ctx, c, c.about.Cluster, access.Reader)
	}
	if err != nil {
		return Reply{}, err
	}
	return reply, nil
}

// clusters shows a fleet as the surveys last saw it, and a single cluster as it is.
func (s *Service) clusters(ctx context.Context, sites fleet.Fleet) []ClusterStatus {
	ctx, cancel := context.WithTimeout(ctx, azurePatience)
	defer cancel()
	clusters := make([]ClusterStatus, len(sites))
	var reads sync.WaitGroup
	for i, site := range sites {
		reads.Go(func() {
			c, maxAge, windows := ClusterStatus{Name: site.Name}, 2*s.Config.Azure.Survey.Duration, 1
			var noSchedule, noPools error
			if len(sites) == 1 {
				maxAge, windows = s.Config.Azure.Poll.Duration, 3
				c.Maintenance, noSchedule = site.Azure.Maintenance(ctx)
			}
			c.Windows = window.Coming(site.Upgrade, time.Now(), windows)
			c.Pools, c.Read, noPools = site.Azure.RecentPools(ctx, maxAge)
			if err := cmp.Or(noPools, noSchedule); err != nil {
				c.Error = err.Error()
			}
			clusters[i] = c
		})
	}
	reads.Wait()
	return clusters
}

func statusView(status Status) view.View {
	v := view.View{Title: "Status", Lead: view.T("{}, {}.", prose.Count(len(status.Runs), "open run"), prose.Count(len(status.Changes), "open change"))}
	addList(&v, "Waiting for approval", status.Requests, requestItem)
	addList(&v, "Runs", status.Runs, runItem)
	addList(&v, "Temporary changes", status.Changes, changeItem)
	var windows, pools, unread []view.Item
	oldest := time.Now()
	for _, c := range status.Clusters {
		for _, w := range c.Windows {
			windows = append(windows, view.Item{Text: view.T("{} · {}", view.Strong(c.Name), windowText(w))})
		}
		for _, m := range c.Maintenance {
			windows = append(windows, view.Item{Tone: view.Pending, Text: view.T("AKS's own {} · {}", view.Code(m.Name), m.When)})
		}
		if c.Error != "" {
			unread = append(unread, view.Item{Tone: view.Warn, Text: view.T("{}", c.Error)})
		} else if c.Read.Before(oldest) {
			oldest = c.Read
		}
		if len(c.Pools) > 0 {
			pools = append(pools, poolsItem(c))
		}
	}
	same := func(item view.Item) view.Item { return item }
	addList(&v, "Coming windows", windows, same)
	addList(&v, "Could not be read", unread, same)
	addList(&v, "Pools", pools, same)
	if age := time.Since(oldest); age > time.Minute {
		v.Add(view.Note(view.T("Pools are as read up to {} ago. {} reads one cluster now.", prose.Duration(age), view.Code("status CLUSTER"))))
	}
	return v
}

// poolsItem gives a pool's state only if it is news: Succeeded would read as an upgrade that had.
func poolsItem(c ClusterStatus) view.Item {
	item := view.Item{Text: view.T("{}", view.Strong(c.Name))}
	for _, p := range c.Pools {
		line := view.T("{} · {} · {}", p.Name, p.Version, prose.Count(p.Count, "node"))
		if p.Busy() || p.Halted() {
			// Its version is then the one asked for, which its nodes may not have.
			item.Tone, line = view.Warn, view.T("{} · {} · {} asked for · {}", p.Name, view.Strong(p.State), p.Version, prose.Count(p.Count, "node"))
		}
		item.Detail = append(item.Detail, line)
	}
	return item
}

// runItem is a run in a list of them.
func runItem(r model.Run) view.Item {
	tone, state := runState(r)
	return view.Item{Tone: tone, Text: view.T("{}", runTitle(r)), Detail: []view.Text{state}}
}
