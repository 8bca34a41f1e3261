package runbooks

import (
	"encoding/json"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/runbooks/capacity"
	"github.com/sluice/sluice/runbooks/health"
	"github.com/sluice/sluice/store"
)

// memory is what a run's worker keeps between passes. A restart loses all but the
// vigil, which costs some reads and a drain's patience.
type memory struct {
	// pools is as Azure last listed them, and pool the one in hand. missed is when
	// Azure last failed to.
	pools          []model.Pool
	pool           model.Pool
	listed, missed time.Time
	azure          *capacity.Azure

	readings []prometheus.Reading
	read     time.Time

	// rest is when a step that is held up may next do its costly work.
	rest time.Time
	// faulted is when the present string of faults began.
	faulted          time.Time
	stalls, needless health.Clock

	// abortedAt is when an abort was sent that the store would not take.
	abortedAt time.Time

	vigil vigil
	// noted is the vigil as last stored.
	noted string
}

// vigil is what the stop conditions have seen so far. The upgrade may evict Sluice more
// than once, so it is stored: as a note, since each write of a run redraws its card.
type vigil struct {
	Watch    health.Watch `json:"watch"`
	Concerns health.Clock `json:"concerns"`
	Signals  health.Clock `json:"signals"`
}

func vigilNote(run string) string { return "vigil/" + run }

// recall returns a run's memory: after a restart, what the store has of it.
func (e *engine) recall(run string) (*memory, error) {
	if kept, ok := e.memories.Load(run); ok {
		return kept.(*memory), nil
	}
	m := &memory{}
	err := e.Store.View(func(tx *store.Tx) error {
		if m.noted = tx.Note(vigilNote(run)); m.noted == "" {
			return nil
		}
		return json.Unmarshal([]byte(m.noted), &m.vigil)
	})
	// Kept even so: the run can do without its vigil, and must still be able to stop.
	e.memories.Store(run, m)
	return m, err
}

// noteVigil stores the vigil if it has changed.
func (p *pass) noteVigil() error {
	text, err := json.Marshal(p.vigil)
	if err != nil || string(text) == p.noted {
		return err
	}
	if err = p.Store.Update(func(tx *store.Tx) error { return tx.PutNote(vigilNote(p.run.ID), string(text)) }); err == nil {
		p.noted = string(text)
	}
	return err
}
