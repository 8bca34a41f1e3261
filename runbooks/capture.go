package runbooks

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// capture stores the pool and the cluster as they are, before anything is changed.
func (p *pass) capture(context.Context) error {
	label := "before"
	if p.run.Block.Node != "" {
		label = "block"
	}
	keep, err := p.evidence(label)
	if err != nil {
		return err
	}
	return p.next(model.StepCapacity, fmt.Sprintf("stored the pool's settings, %s, %s and %s.",
		prose.Count(len(p.snap.Nodes), "node"), prose.Count(len(p.snap.Pods), "pod"), prose.Count(len(p.snap.Budgets), "budget")), keep)
}

// evidence compresses the snapshot outside the transaction that will store it.
func (p *pass) evidence(label string) (write, error) {
	var dump bytes.Buffer
	zip, _ := gzip.NewWriterLevel(&dump, gzip.BestSpeed) // The level is a valid one.
	if err := errors.Join(p.snap.WriteDump(zip), zip.Close()); err != nil {
		return nil, fmt.Errorf("write the evidence: %w", err)
	}
	e := p.seen(label)
	return func(tx *store.Tx) error { return tx.AddEvidence(&e, dump.Bytes()) }, nil
}

func (p *pass) seen(label string) model.Evidence {
	return model.Evidence{Run: p.run.ID, Label: label, Time: time.Now().UTC(), Pool: p.pool, Block: p.run.Block}
}
