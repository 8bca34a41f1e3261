package store

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/model"
)

func TestTheIndexFindsWhatReadingEveryEntryFinds(t *testing.T) {
	s, random := mustCreate(t), rand.New(rand.NewPCG(7, 7))
	pick := func(prefix string, n int) string { return fmt.Sprint(prefix, random.IntN(n)) }
	// Each bubble's clock starts at the same instant, so time goes back between them.
	for range 2 {
		synctest.Test(t, func(t *testing.T) {
			must(t, s.Update(func(tx *Tx) (err error) {
				for range chunkEntries + 1000 {
					time.Sleep(time.Minute)
					err = errors.Join(err, tx.Record(model.Entry{
						Kind: model.EntryStep, Cluster: pick("Aks", 3), Run: pick("R-", 400), Actor: model.Person{ID: pick("U", 4), Name: "Some Body"},
					}))
				}
				return err
			}))
		})
	}
	must(t, s.View(func(tx *Tx) error {
		all, err := tx.Take(tx.Select(Filter{}).After(0), -1)
		if len(all) != 2*chunkEntries+2000 {
			t.Fatalf("%d entries", len(all))
		}
		instant := func() time.Time { return []time.Time{{}, all[random.IntN(len(all))].Time}[random.IntN(2)] }
		for range 200 {
			f, want := Filter{From: instant(), To: instant()}, slices.Clone(all)
			keep := func(holds func(model.Entry) bool) {
				want = slices.DeleteFunc(want, func(e model.Entry) bool { return !holds(e) })
			}
			keep(func(e model.Entry) bool { return !e.Time.Before(f.From) && (f.To.IsZero() || e.Time.Before(f.To)) })
			if a, b := pick("aKS", 4), pick("aKS", 4); random.IntN(2) == 0 {
				f.Require(ByCluster.Is(a), ByCluster.Is(b))
				keep(func(e model.Entry) bool { return strings.EqualFold(e.Cluster, a) || strings.EqualFold(e.Cluster, b) })
			}
			if run := pick("R-", 400); random.IntN(3) == 0 {
				f.Require(ByRun.Is(run))
				keep(func(e model.Entry) bool { return e.Run == run })
			}
			if id := pick("U", 4); random.IntN(2) == 0 {
				f.Require(ByPerson.Is(id))
				keep(func(e model.Entry) bool { return e.Actor.ID == id })
			}
			set := tx.Select(f)
			got := slices.Sorted(set.Before(math.MaxInt))
			if set.Len() != len(want) || !slices.EqualFunc(got, want, func(seq int, e model.Entry) bool { return uint64(seq) == e.Seq }) {
				t.Fatalf("%+v finds %d entries, want %d", f, len(got), len(want))
			}
		}
		return err
	}))
}

func TestAChangeMadeDuringARunIsFoundByThatRunWithItsApproval(t *testing.T) {
	must(t, mustCreate(t).Update(func(tx *Tx) error {
		c := model.Change{During: "R-4", Fix: model.Fix{Subject: model.Ref{Kind: model.KindDeployment, Namespace: "shop", Name: "cart"}}}
		must(t, tx.AddChange(&c))
		must(t, tx.PutRequest(model.Request{ID: "A-1", Changes: []model.Grant{{Change: c.ID}}}))
		must(t, errors.Join(tx.Record(model.Entry{Kind: model.EntryApproval, Request: "A-1"}), tx.Record(model.Entry{Change: c.ID}), tx.Record(model.Entry{})))
		for _, term := range []Term{ByRun.Is("R-4"), ByObject.Is("shop/cart"), ByChange.Is(c.ID)} {
			if f := (Filter{Clauses: [][]Term{{term}}}); tx.Select(f).Len() != 2 || !f.Passes(c, time.Now()) {
				t.Errorf("%s finds %d entries", term, tx.Select(f).Len())
			}
		}
		return nil
	}))
}
