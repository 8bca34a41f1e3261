package store

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"iter"
	"strconv"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/sluice/sluice/internal/model"
)

// table is a bucket of numbered records, with an index of the open ones. A
// record's ID is the table's prefix and its number, such as R-7.
type table[T any] struct {
	bucket       []byte
	prefix, noun string
}

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// key reads an ID as people type it: R-7, r7 or 7. It returns nil for no ID.
func (t table[T]) key(id string) []byte {
	n, err := strconv.ParseUint(strings.TrimPrefix(strings.TrimPrefix(strings.ToUpper(id), t.prefix), "-"), 10, 64)
	if err != nil {
		return nil
	}
	return number(n)
}

// owns reports whether id has the table's prefix. A bare number could be any table's.
func (t table[T]) owns(id string) bool {
	return strings.HasPrefix(strings.ToUpper(id), t.prefix) && t.key(id) != nil
}

func (t table[T]) nextID(tx *Tx) (string, error) {
	n, err := tx.tx.Bucket(t.bucket).NextSequence()
	return fmt.Sprintf("%s-%d", t.prefix, n), err
}

func (t table[T]) get(tx *Tx, id string) (T, error) {
	record, found, err := getJSON[T](tx.tx.Bucket(t.bucket), t.key(id))
	if !found {
		err = model.Refuse("There is no %s %q. The status command lists the open ones.", t.noun, id)
	}
	return record, err
}

func (t table[T]) put(tx *Tx, id string, record T, open bool) error {
	key := t.key(id)
	if err := putJSON(tx.tx.Bucket(t.bucket), key, record); err != nil {
		return err
	}
	index, indexKey := tx.tx.Bucket(bucketOpen), append([]byte(t.prefix), key...)
	if open {
		return index.Put(indexKey, nil)
	}
	return index.Delete(indexKey)
}

// open lists the open records, oldest first.
func (t table[T]) open(tx *Tx) ([]T, error) {
	records := []T{}
	for key := range prefixed(tx.tx.Bucket(bucketOpen), t.prefix) {
		record, _, err := getJSON[T](tx.tx.Bucket(t.bucket), key[len(t.prefix):])
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// all yields every record, newest first.
func (t table[T]) all(tx *Tx) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		c := tx.tx.Bucket(t.bucket).Cursor()
		for key, value := c.Last(); key != nil; key, value = c.Prev() {
			var record T
			if err := json.Unmarshal(value, &record); !yield(record, err) {
				return
			}
		}
	}
}

func getJSON[T any](b *bolt.Bucket, key []byte) (record T, found bool, err error) {
	value := b.Get(key)
	if value == nil {
		return record, false, nil
	}
	if err := json.Unmarshal(value, &record); err != nil {
		return record, true, fmt.Errorf("read the stored %T: %w", record, err)
	}
	return record, true, nil
}

func putJSON[T any](b *bolt.Bucket, key []byte, record T) error {
	value, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return b.Put(key, value)
}

// prefixed yields the pairs whose key starts with prefix, in order.
func prefixed(b *bolt.Bucket, prefix string) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		c := b.Cursor()
		for key, value := c.Seek([]byte(prefix)); key != nil && bytes.HasPrefix(key, []byte(prefix)); key, value = c.Next() {
			if !yield(key, value) {
				return
			}
		}
	}
}
