package store

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/sluice/sluice/internal/model"
)

// AddEvidence gives the evidence its key and stores it. dump is the cluster as
// gzipped JSON, or nil where an earlier capture already holds it.
func (tx *Tx) AddEvidence(e *model.Evidence, dump []byte) error {
	evidence := tx.tx.Bucket(bucketEvidence)
	n, err := evidence.NextSequence()
	if err != nil {
		return err
	}
	e.Key = fmt.Sprintf("%s/%08d", e.Run, n)
	if dump != nil {
		err = tx.tx.Bucket(bucketDumps).Put([]byte(e.Key), dump)
	}
	return errors.Join(err, putJSON(evidence, []byte(e.Key), e))
}

// Evidence returns the capture with that key.
func (tx *Tx) Evidence(key string) (model.Evidence, error) {
	e, found, err := getJSON[model.Evidence](tx.tx.Bucket(bucketEvidence), []byte(key))
	if !found {
		err = fmt.Errorf("evidence %s is missing", key)
	}
	return e, err
}

// RunEvidence lists a run's captures, oldest first.
func (tx *Tx) RunEvidence(run string) ([]model.Evidence, error) {
	var all []model.Evidence
	for key := range prefixed(tx.tx.Bucket(bucketEvidence), run+"/") {
		e, err := tx.Evidence(string(key))
		if err != nil {
			return nil, err
		}
		all = append(all, e)
	}
	return all, nil
}

// Dump returns the gzipped cluster dump of a capture, or nil if it has none.
func (tx *Tx) Dump(key string) []byte {
	return bytes.Clone(tx.tx.Bucket(bucketDumps).Get([]byte(key)))
}
