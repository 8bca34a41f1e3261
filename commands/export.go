package commands

import (
	"cmp"
	"context"
	"io"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// download replies with a file. In Slack it goes to the caller alone: a channel can
// hold people who may not read the record.
func (s *Service) download(c *Call, name string, write func(io.Writer) error) (Reply, error) {
	if c.From != Terminal && !s.Config.Audit.MayUpload() {
		return Reply{}, model.Refuse("Uploads are turned off (audit.uploads). Ask whoever runs Sluice for the output of: sluice %s", strings.Join(each(c.command(), shellWord), " "))
	}
	return Reply{File: &File{Name: name, Write: write}, View: view.Say(view.Good, "Sent you {} in a direct message.", view.Code(name))}, nil
}

var plainWord = regexp.MustCompile(`^[\w=/.:-]+$`)

func shellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func (s *Service) backup(_ context.Context, c *Call) (Reply, error) {
	return s.download(c, store.FileName, s.Store.Backup)
}

func (s *Service) export(ctx context.Context, c *Call) (Reply, error) {
	q, err := s.query(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	format, err := suggest.Pick("format", cmp.Or(c.Values["format"], "csv"), exportFormats)
	if err != nil {
		return Reply{}, err
	}
	stamp := time.Now().UTC().Format(store.Stamp)
	if format == "csv" {
		return s.download(c, "sluice-changes-"+stamp+".csv", func(w io.Writer) error { return s.writeChanges(w, q.Filter) })
	}
	if len(q.Clauses) > 0 {
		return Reply{}, model.Refuse("A chain with gaps cannot be verified, so JSON Lines takes no filter but the period, and is for those who may read every cluster. CSV takes any filter.")
	}
	set, err := store.Read(s.Store, func(tx *store.Tx) (store.Set, error) { return tx.Select(q.Filter), nil })
	if err != nil {
		return Reply{}, err
	}
	for first := range set.After(0) {
		for last := range set.Before(math.MaxInt) {
			return s.download(c, "sluice-audit-"+stamp+".jsonl", func(w io.Writer) error { return s.Store.ExportEntries(w, uint64(first), uint64(last)) })
		}
	}
	return Reply{}, model.Refuse("There are no entries %s. Try a longer period.", cmp.Or(strings.Join(q.said, ", "), "yet"))
}
