package model

import (
	"slices"
	"time"
)

// EntryKind is the sort of thing that an audit entry records.
type EntryKind string

// The kinds of entry.
const (
	EntryCommand   EntryKind = "command"
	EntryRefusal   EntryKind = "refusal"
	EntryRun       EntryKind = "run"
	EntryStep      EntryKind = "step"
	EntryDiagnosis EntryKind = "diagnosis"
	EntryNode      EntryKind = "node"
	EntryBlock     EntryKind = "block"
	EntryRequest   EntryKind = "request"
	EntryApproval  EntryKind = "approval"
	EntryChange    EntryKind = "change"
	EntryRestore   EntryKind = "restore"
	EntryAlarm     EntryKind = "alarm"
	EntryDecision  EntryKind = "decision"
	EntryConfig    EntryKind = "config"
	// EntryBackup is the loading of a backup, and EntryHead the daily post of the chain's head.
	EntryBackup EntryKind = "backup"
	EntryHead   EntryKind = "head"
)

// EntryKinds lists them all.
var EntryKinds = []EntryKind{
	EntryRun, EntryRequest, EntryApproval, EntryChange, EntryRestore, EntryAlarm, EntryDecision, EntryConfig,
	EntryRefusal, EntryCommand, EntryStep, EntryDiagnosis, EntryNode, EntryBlock, EntryBackup, EntryHead,
}

// Outcomes of entries, besides the states of runs, requests and changes.
const (
	// OutcomeChanged is a start with other settings than the last.
	OutcomeChanged = "changed"
	// OutcomeExpiring is the warning before a change's expiry, and OutcomeSettled a
	// workload that is sound after its restore.
	OutcomeExpiring = "expiring"
	OutcomeSettled  = "settled"
	// OutcomeUpgraded is a node that is back, and OutcomeCleared a block that is gone.
	OutcomeUpgraded = "upgraded"
	OutcomeCleared  = "cleared"
)

// Entry is one line of the audit trail. Seq and Time must stay its first fields and
// Prev and Hash its last: the store finds them there without decoding it.
type Entry struct {
	Seq   uint64    `json:"seq"`
	Time  time.Time `json:"time"`
	Kind  EntryKind `json:"kind"`
	Actor Person    `json:"actor"`
	// Text is a plain sentence that stands alone, for someone who was not there.
	Text string `json:"text"`

	Cluster    string `json:"cluster,omitempty"`
	Run        string `json:"run,omitempty"`
	Request    string `json:"request,omitempty"`
	Change     string `json:"change,omitempty"`
	Object     Ref    `json:"object,omitzero"`
	Before     string `json:"before,omitempty"`
	After      string `json:"after,omitempty"`
	ApprovalID string `json:"approvalId,omitempty"`
	Outcome    string `json:"outcome,omitempty"`
	// Evidence is the key of the capture that the entry rests on.
	Evidence string `json:"evidence,omitempty"`
	// Notify lists the Slack users and groups that are told.
	Notify []string `json:"notify,omitempty"`
	// Offers are the commands that a message about the entry has buttons for.
	Offers []Offer `json:"offers,omitempty"`
	// Shell is the next thing to type in a terminal.
	Shell string `json:"shell,omitempty"`
	// Outside marks what happened outside Sluice, and that it only learned of.
	Outside bool `json:"outside,omitempty"`

	// Prev is the hash of the entry before. Hash is the SHA-256 of this entry's
	// stored JSON, which holds Prev but not Hash.
	Prev string `json:"prev"`
	Hash string `json:"hash,omitempty"`
}

// Main reports whether the entry bears on what changed, who allowed it or whether it
// is back, as against how the work went.
func (e Entry) Main() bool {
	switch e.Kind {
	case EntryRun, EntryRequest, EntryAlarm, EntryDecision, EntryBackup:
		return true
	case EntryApproval:
		return !e.Reminder()
	case EntryChange, EntryRestore:
		return !slices.Contains([]string{string(ChangeApplying), string(ChangeRestoring), OutcomeExpiring, OutcomeSettled}, e.Outcome)
	case EntryConfig:
		return e.Outcome == OutcomeChanged
	}
	return e.Outside
}

// Reminder reports whether the entry only asks again for an answer to a request.
func (e Entry) Reminder() bool {
	return e.Kind == EntryApproval && e.Outcome == string(RequestPending) && e.Actor == Sluice
}

// Offer is a command that can follow from an entry or a finding.
type Offer struct {
	Label   string   `json:"label"`
	Command []string `json:"command"`
}

// Evidence is what Sluice saw at one moment of a run.
type Evidence struct {
	Key   string    `json:"key"`
	Run   string    `json:"run"`
	Label string    `json:"label"`
	Time  time.Time `json:"time"`
	Pool  Pool      `json:"pool"`
	Block Block     `json:"block,omitzero"`
	// Forecast is set on the evidence of a diagnosis.
	Forecast *Forecast `json:"forecast,omitempty"`
}
