package store

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/sluice/sluice/internal/model"
)

// Announce records an entry and queues it for its cluster's channel.
func (tx *Tx) Announce(e model.Entry) error {
	seq, err := tx.record(e)
	if err != nil {
		return err
	}
	tx.commit.Announced = append(tx.commit.Announced, e.Cluster)
	return tx.tx.Bucket(bucketOutbox).Put(outboxKey(e.Cluster, seq), nil)
}

func outboxKey(cluster string, seq uint64) []byte {
	return append([]byte(cluster+"\x00"), number(seq)...)
}

// Undelivered returns the oldest entry still to be posted for a cluster, or nil.
func (tx *Tx) Undelivered(cluster string) (*model.Entry, error) {
	for key := range prefixed(tx.tx.Bucket(bucketOutbox), cluster+"\x00") {
		e, err := tx.Entry(binary.BigEndian.Uint64(key[len(cluster)+1:]))
		return &e, err
	}
	return nil, nil
}

// Backlog lists the clusters that have entries to be posted.
func (tx *Tx) Backlog() ([]string, error) {
	var clusters []string
	for key := range prefixed(tx.tx.Bucket(bucketOutbox), "") {
		cluster, _, _ := bytes.Cut(key, []byte{0})
		clusters = append(clusters, string(cluster))
	}
	return slices.Compact(clusters), nil
}

// Delivered takes an entry out of the outbox.
func (tx *Tx) Delivered(e model.Entry) error {
	return tx.tx.Bucket(bucketOutbox).Delete(outboxKey(e.Cluster, e.Seq))
}

// Card is where the live message of a run or a request is.
type Card struct {
	Channel string `json:"channel"`
	TS      string `json:"ts"`
	// Home is the channel as it was configured. Slack may answer with another ID for it.
	Home string `json:"home"`
}

// Card returns the card of a run or a request, which is zero until it is posted.
func (tx *Tx) Card(id string) (Card, error) {
	card, _, err := getJSON[Card](tx.tx.Bucket(bucketCards), []byte(id))
	return card, err
}

// PutCard notes where a card was posted.
func (tx *Tx) PutCard(id string, card Card) error {
	return putJSON(tx.tx.Bucket(bucketCards), []byte(id), card)
}

// Subject is what runs and requests, which have cards, have in common.
type Subject struct {
	Cluster string
	Open    bool
}

// Subject returns a card's.
func (tx *Tx) Subject(id string) (Subject, error) {
	if IsRun(id) {
		r, err := tx.Run(id)
		return Subject{r.Cluster, r.Open()}, err
	}
	r, err := tx.Request(id)
	return Subject{r.Cluster, r.State == model.RequestPending}, err
}

// Stale is a card whose subject has changed. However often that happened, the
// card is drawn once, from the latest state.
type Stale struct {
	ID       string
	revision uint64
}

// MarkStale has a card drawn again. Storing its subject does so too.
func (tx *Tx) MarkStale(id string) error {
	if id == "" {
		return nil
	}
	stale := tx.tx.Bucket(bucketStale)
	revision, err := stale.NextSequence()
	if err != nil {
		return err
	}
	tx.commit.Stale = true
	return stale.Put([]byte(id), number(revision))
}

// StaleCards lists the cards to be drawn again.
func (tx *Tx) StaleCards() ([]Stale, error) {
	var cards []Stale
	for id, revision := range prefixed(tx.tx.Bucket(bucketStale), "") {
		cards = append(cards, Stale{ID: string(id), revision: binary.BigEndian.Uint64(revision)})
	}
	return cards, nil
}

// Redrawn marks a card as current, unless its subject has changed again.
func (tx *Tx) Redrawn(card Stale) error {
	stale := tx.tx.Bucket(bucketStale)
	if !bytes.Equal(stale.Get([]byte(card.ID)), number(card.revision)) {
		return nil
	}
	return stale.Delete([]byte(card.ID))
}
