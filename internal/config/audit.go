package config

import (
	"cmp"
	"time"
)

// Audit says who may read the record, and how it is kept safe.
type Audit struct {
	// Readers are Slack users and groups, besides requesters and approvers.
	Readers []string `json:"readers,omitempty"`
	// Uploads is false for a workspace that must hold no exports or reports.
	Uploads *bool  `json:"uploads,omitempty"`
	Backup  Backup `json:"backup,omitzero"`
}

// Backup is the schedule of backups.
type Backup struct {
	Off   bool     `json:"off,omitempty"`
	Every Duration `json:"every,omitzero"`
	Keep  int      `json:"keep,omitzero"`
	// Dir is taken from the data directory unless it is absolute.
	Dir string `json:"dir"`
}

// MayUpload reports whether files may be sent to Slack.
func (a Audit) MayUpload() bool { return a.Uploads == nil || *a.Uploads }

func (a *Audit) settle(k key) {
	k.at("readers").people(a.Readers)
	b := &a.Backup
	b.Every.or(24 * time.Hour)
	b.Keep, b.Dir = cmp.Or(b.Keep, 7), cmp.Or(b.Dir, "backups")
}
