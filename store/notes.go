package store

// Note returns what was last noted under a name, or "". Notes let periodic work
// remember across restarts what it has already said.
func (tx *Tx) Note(name string) string { return string(tx.tx.Bucket(bucketNotes).Get([]byte(name))) }

// PutNote replaces a note.
func (tx *Tx) PutNote(name, text string) error {
	return tx.tx.Bucket(bucketNotes).Put([]byte(name), []byte(text))
}
