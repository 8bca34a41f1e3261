package survey

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/doctor"
)

// patience bounds the sources that an answer can do without.
const patience = 20 * time.Second

// extras reads all that a snapshot does not hold, side by side. Each reader
// writes fields of its own.
type extras struct {
	Sources
	in      doctor.Input
	readers sync.WaitGroup
	mu      sync.Mutex
}

var (
	statusKind = snapshot.Kind{Name: "ConfigMap", APIVersion: "v1", Resource: "configmaps", Namespaced: true, Fields: "metadata.name=" + doctor.StatusRef.Name}
	// The snapshot has the autoscaler's warnings already.
	eventKind = snapshot.Kind{Name: "Event", APIVersion: "v1", Resource: "events", Namespaced: true, Fields: "source=cluster-autoscaler,type=Normal"}
)

// start begins to read for one namespace or, for "", all. Unless wide, it leaves
// out what concerns nodes.
func (s Sources) start(ctx context.Context, namespace string, wide bool) *extras {
	x := &extras{Sources: s, in: doctor.Input{Now: time.Now(), Accept: s.Accept, Missing: map[doctor.Source]string{}}}
	switch {
	case s.Dump != nil:
		x.fromDump()
	case wide:
		x.read(ctx, doctor.MetricsAPI, func(ctx context.Context) error { return x.use(ctx, namespace, true) })
		x.read(ctx, doctor.AutoscalerStatus, x.autoscaler)
	default:
		x.read(ctx, doctor.MetricsAPI, func(ctx context.Context) error { return x.use(ctx, namespace, false) })
		x.miss(doctor.NotNeeded, doctor.Nodes, doctor.AutoscalerStatus, doctor.Azure)
	}
	if wide {
		x.read(ctx, doctor.Azure, x.azure)
	}
	if s.Prometheus == nil {
		x.miss("none is configured", doctor.Prometheus, doctor.History)
		return x
	}
	x.read(ctx, doctor.Prometheus, func(ctx context.Context) (err error) {
		x.in.Throttled, err = s.Prometheus.Throttled(ctx, namespace, x.in.Now)
		return err
	})
	x.read(ctx, doctor.History, func(ctx context.Context) error { return x.history(ctx, namespace) })
	return x
}

func (x *extras) read(ctx context.Context, source doctor.Source, read func(context.Context) error) {
	x.readers.Go(func() {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		if err := work.Safely(func() error { return read(ctx) }); err != nil {
			x.miss(prose.Clip(err.Error(), 250), source)
		}
	})
}

func (x *extras) miss(reason string, sources ...doctor.Source) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, source := range sources {
		x.in.Missing[source] = reason
	}
}

func (x *extras) wait(snap *snapshot.Snapshot) doctor.Input {
	x.readers.Wait()
	x.in.Snap = snap
	return x.in
}

func (x *extras) fromDump() {
	if moment := doctor.Moment(x.Dump); !moment.IsZero() {
		x.in.Now = moment
	}
	x.miss("a dump holds no metrics", doctor.MetricsAPI)
	if x.Dump.AutoscalerStatus == nil {
		x.miss("the dump lacks it; append the output of kubectl -n kube-system get configmap "+doctor.StatusRef.Name+" -o json", doctor.AutoscalerStatus)
	}
}

func (x *extras) use(ctx context.Context, namespace string, nodes bool) (err error) {
	if x.in.Use.Pods, err = x.Kube.PodUse(ctx, namespace); err == nil && nodes {
		x.in.Use.Nodes, err = x.Kube.NodeUse(ctx)
	}
	x.in.MetricsDown = errors.Is(err, cluster.ErrMetricsDown)
	return err
}

func (x *extras) autoscaler(ctx context.Context) error {
	events, err := x.Kube.ReadKinds(ctx, "", []snapshot.Kind{eventKind})
	if err != nil {
		return err
	}
	x.in.Events = events.Events
	status, err := x.Kube.ReadKinds(ctx, doctor.StatusRef.Namespace, []snapshot.Kind{statusKind})
	if err == nil {
		x.in.Status = status.AutoscalerStatus
	}
	return err
}

func (x *extras) azure(ctx context.Context) (err error) {
	if x.Azure == nil {
		return errors.New("only the bot reads it, so surge and the autoscaler's profile are taken as AKS's defaults")
	}
	if x.in.Pools, _, err = x.Azure.RecentPools(ctx, time.Minute); err != nil {
		return err
	}
	profile, err := x.Azure.AutoscalerProfile(ctx, time.Minute)
	x.in.Profile = &profile
	return err
}

func (x *extras) history(ctx context.Context, namespace string) (err error) {
	if namespace == "" {
		return errors.New("a week of every container is too much to ask for; give a namespace")
	}
	if x.in.History, err = x.Prometheus.History(ctx, namespace, x.in.Now); err == nil && len(x.in.History) == 0 {
		return errors.New("it has no cAdvisor series for this namespace")
	}
	return err
}
