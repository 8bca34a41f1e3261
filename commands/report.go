package commands

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"path"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// Dossier is all that the record holds about one run, but for its snapshots.
type Dossier struct {
	Run      model.Run        `json:"run"`
	Requests []model.Request  `json:"requests"`
	Changes  []model.Change   `json:"changes"`
	Evidence []model.Evidence `json:"evidence"`
	// Entries are oldest first.
	Entries []model.Entry `json:"entries"`
	Head    store.Head    `json:"head"`
	Written time.Time     `json:"written"`
}

func dossier(tx *store.Tx, id string) (d Dossier, err error) {
	d = Dossier{Head: tx.Head(), Written: time.Now().UTC()}
	if d.Run, err = tx.Run(id); err != nil {
		return d, err
	}
	if d.Evidence, err = tx.RunEvidence(d.Run.ID); err != nil {
		return d, err
	}
	var f store.Filter
	f.Require(store.ByRun.Is(d.Run.ID))
	if d.Entries, err = tx.Take(tx.Select(f).After(0), -1); err != nil {
		return d, err
	}
	changes := slices.Clone(d.Run.Changes)
	for _, e := range d.Entries {
		if e.Change != "" && !slices.Contains(changes, e.Change) {
			changes = append(changes, e.Change)
		}
		if e.Kind == model.EntryRequest {
			r, err := tx.Request(e.Request)
			if err != nil {
				return d, err
			}
			d.Requests = append(d.Requests, r)
		}
	}
	d.Changes, err = tx.ChangesByID(changes)
	return d, err
}

func (s *Service) report(ctx context.Context, c *Call) (Reply, error) {
	run, err := s.findRun(c, c.Values["run"])
	if err != nil {
		return Reply{}, err
	}
	if err := s.admit(ctx, c, run.Cluster, access.Reader); err != nil {
		return Reply{}, err
	}
	format, err := suggest.Pick("format", cmp.Or(c.Values["format"], "html"), reportFormats)
	if err != nil {
		return Reply{}, err
	}
	d, err := store.Get(s.Store, dossier, run.ID)
	if err != nil {
		return Reply{}, err
	}
	if format == "zip" {
		return s.download(c, "sluice-"+run.ID+"-evidence.zip", func(w io.Writer) error { return s.writeArchive(w, d) })
	}
	reply, err := s.download(c, reportName(run.ID), d.page(true).Write)
	reply.Model = d
	reply.View.Actions = []view.Action{{Label: "Evidence archive", Command: []string{"report", run.ID, "format=zip"}}}
	return reply, err
}

func reportName(run string) string { return "sluice-" + run + "-report.html" }

// postedReport goes to the channel, so it holds what the cards and the thread have
// shown there and leaves out the audit entries, which are for readers.
func (s *Service) postedReport(run string) *File {
	return &File{Name: reportName(run), Write: func(w io.Writer) error {
		d, err := store.Get(s.Store, dossier, run)
		if err != nil {
			return err
		}
		return d.page(false).Write(w)
	}}
}

func (s *Service) recentRunChoices(ctx context.Context, c *Call) (ids []string, err error) {
	const menu = 50
	if _, err := s.readable(ctx, c); err != nil {
		return nil, err
	}
	err = s.Store.View(func(tx *store.Tx) error {
		for r, err := range tx.Runs() {
			if ids = append(ids, r.ID); err != nil || len(ids) == menu {
				return err
			}
		}
		return nil
	})
	return ids, err
}

// writeArchive holds one snapshot in memory at a time, and that compressed.
func (s *Service) writeArchive(w io.Writer, d Dossier) error {
	archive := zip.NewWriter(w)
	add := func(name string, write func(io.Writer) error) error {
		file, err := archive.CreateHeader(&zip.FileHeader{Name: d.Run.ID + "/" + name, Method: zip.Deflate, Modified: d.Written})
		if err != nil {
			return err
		}
		return write(file)
	}
	readme := fmt.Sprintf("Evidence of run %s on %s.\n\nreport.html  the report\nrecord.json  the run, its requests, changes, captures and audit entries\n"+
		"snapshots/   the cluster at each capture. To diagnose one again:\n\n", d.Run.ID, d.Run.Cluster)
	for _, e := range d.Evidence {
		dump, err := store.Read(s.Store, func(tx *store.Tx) ([]byte, error) { return tx.Dump(e.Key), nil })
		if err != nil {
			return err
		} else if dump == nil {
			continue
		}
		name := fmt.Sprintf("snapshots/%s-%s.json", path.Base(e.Key), e.Label)
		readme += fmt.Sprintf("sluice check --pool %s --from %s\n", e.Pool.Name, name)
		err = add(name, func(w io.Writer) error {
			plain, err := gzip.NewReader(bytes.NewReader(dump))
			if err == nil {
				_, err = io.Copy(w, plain)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("evidence %s: %w", e.Key, err)
		}
	}
	return cmp.Or(
		add("report.html", d.page(true).Write),
		add("record.json", func(w io.Writer) error { return Output{JSON: true}.Print(w, Reply{Model: d}) }),
		add("README.txt", func(w io.Writer) error { _, err := io.WriteString(w, readme); return err }),
		archive.Close(),
	)
}
