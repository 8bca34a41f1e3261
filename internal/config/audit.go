package config

// Audit says who may read the record.
type Audit struct {
	// Readers are Slack users and groups, besides requesters and approvers.
	Readers []string `json:"readers,omitempty"`
}

func (a *Audit) settle(k key) { k.at("readers").people(a.Readers) }
