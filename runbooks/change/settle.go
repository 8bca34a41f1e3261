package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// settle watches the workload after its restore, which recalls no eviction that has
// already been admitted.
func (j *job) settle(ctx context.Context) (time.Duration, error) {
	trouble, err := j.unsettled(ctx)
	switch {
	case trouble == "" && err == nil:
		j.announce(model.EntryChange, "%s has settled after %s: it has the Ready pods that its budget asks for.", j.Fix.Subject.Path(), j.ID).Outcome = model.OutcomeSettled
	case j.site != nil && time.Since(j.Closed) < j.site.Upgrade.Settle.Duration:
		return j.soon(), err
	default:
		if err != nil {
			trouble = "Sluice cannot tell: " + prose.Sentence(err.Error())
		}
		l := j.alarm("%s is restored, but %s has not settled. %s", j.ID, j.Fix.Subject.Path(), trouble)
		l.Outcome, l.Outside = "unsettled", true
		l.Offers = []model.Offer{{Label: "Why", Command: []string{"why", j.Cluster, j.Fix.Subject.Path()}}}
	}
	j.Settling = false
	return 0, nil
}

func (j *job) unsettled(ctx context.Context) (string, error) {
	if j.site == nil {
		return "", j.unconfigured()
	}
	for _, ref := range j.Fix.Opens {
		budget, err := j.site.Kube.Get(ctx, ref)
		if errors.Is(err, cluster.ErrGone) {
			return fmt.Sprintf("Budget %s has gone.", ref.Path()), nil
		} else if err != nil {
			return "", err
		}
		status := func(field string) int {
			n, _ := budget.Value("status", field).Int()
			return n
		}
		if int64(status("observedGeneration")) < budget.Meta.Generation || status("currentHealthy") < status("desiredHealthy") {
			return fmt.Sprintf("Budget %s counts %d Ready and asks for %d.", ref.Path(), status("currentHealthy"), status("desiredHealthy")), nil
		}
	}
	return "", nil
}
