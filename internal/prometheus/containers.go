package prometheus

import (
	"context"
	"fmt"
	"math"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/model"
)

// containers selects cAdvisor's series, less its totals for whole pods. PromQL
// strings escape as Go's do, so a namespace stays text.
func containers(metric, namespace string) string {
	if namespace == "" {
		return metric + `{container!="",container!="POD"}`
	}
	return fmt.Sprintf(`%s{container!="",container!="POD",namespace=%q}`, metric, namespace)
}

// Throttled returns the share of the last five minutes' CPU periods in which each
// container was throttled, where that is a tenth or more.
func (c *Client) Throttled(ctx context.Context, namespace string, at time.Time) (map[model.Container]float64, error) {
	return c.perContainer(ctx, at, fmt.Sprintf("rate(%s[5m]) / rate(%s[5m]) >= 0.1",
		containers("container_cpu_cfs_throttled_periods_total", namespace), containers("container_cpu_cfs_periods_total", namespace)))
}

// History returns what the containers of one namespace used in the last seven days.
func (c *Client) History(ctx context.Context, namespace string, at time.Time) (map[model.Container]model.History, error) {
	memory, cpu := containers("container_memory_working_set_bytes", namespace), containers("container_cpu_usage_seconds_total", namespace)
	var since, busy, steady, peak map[model.Container]float64
	group, ctx := errgroup.WithContext(ctx)
	for into, promQL := range map[*map[model.Container]float64]string{
		&since:  "time() - min_over_time(timestamp(" + memory + ")[7d:10m])",
		&busy:   "quantile_over_time(0.95, rate(" + cpu + "[5m])[7d:10m])",
		&steady: "quantile_over_time(0.5, " + memory + "[7d:10m])",
		&peak:   "max_over_time(" + memory + "[7d])",
	} {
		group.Go(func() (err error) {
			*into, err = c.perContainer(ctx, at, promQL)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	history := make(map[model.Container]model.History, len(busy))
	for name, cores := range busy {
		history[name] = model.History{
			Since: time.Duration(since[name] * float64(time.Second)),
			CPU:   int64(math.Round(cores * 1000)), Steady: int64(steady[name]), Peak: int64(peak[name]),
		}
	}
	return history, nil
}

// perContainer takes the largest of a container's series: each restart starts a new one.
func (c *Client) perContainer(ctx context.Context, at time.Time, promQL string) (map[model.Container]float64, error) {
	samples, err := c.Query(ctx, "max by (namespace, pod, container) ("+promQL+")", at)
	values := make(map[model.Container]float64, len(samples))
	for _, s := range samples {
		if !math.IsNaN(s.Value) && !math.IsInf(s.Value, 0) {
			pod := model.Ref{Kind: model.KindPod, Namespace: s.Labels["namespace"], Name: s.Labels["pod"]}
			values[model.Container{Pod: pod, Name: s.Labels["container"]}] = s.Value
		}
	}
	return values, err
}
