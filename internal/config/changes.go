package config

import (
	"cmp"
	"path"
	"strings"
	"time"
)

// Changes bounds the temporary changes to one cluster.
type Changes struct {
	// MaxDuration is the longest that one approval keeps a change in force.
	MaxDuration Duration `json:"maxDuration,omitzero"`
	// MaxExtraReplicas bounds what scale and raise-floor add.
	MaxExtraReplicas int `json:"maxExtraReplicas,omitzero"`
	// MaxDisruptions bounds how many more disruptions a relaxed budget allows.
	MaxDisruptions int `json:"maxDisruptions,omitzero"`
	// MaxQuotaPercent bounds how far a quota is raised above its old value or its use.
	MaxQuotaPercent int `json:"maxQuotaPercent,omitzero"`
	MaxSurge        int `json:"maxSurge,omitzero"`
	// Warn is how long before its expiry a change's owner is told.
	Warn Duration `json:"warn,omitzero"`

	// ArgoNamespace holds Argo CD's Applications.
	ArgoNamespace string       `json:"argoNamespace"`
	Repositories  []Repository `json:"repositories,omitempty"`
	// Sync is how long a reconciler may take to bring a commit to the cluster.
	Sync Duration `json:"sync,omitzero"`
}

// Repository is a branch that Flux or Argo CD follows and that Sluice may push to.
type Repository struct {
	URL    string `json:"url"`
	Branch string `json:"branch"`
	// Path is the directory whose manifests go to this cluster alone.
	Path     string `json:"path"`
	Username string `json:"username,omitempty"`
	Token    Secret `json:"token,omitzero"`
}

func (c *Changes) settle(k key) {
	c.MaxDuration.or(12 * time.Hour)
	c.MaxExtraReplicas = cmp.Or(c.MaxExtraReplicas, 10)
	c.MaxDisruptions = cmp.Or(c.MaxDisruptions, 1)
	c.MaxQuotaPercent = cmp.Or(c.MaxQuotaPercent, 100)
	c.MaxSurge = cmp.Or(c.MaxSurge, 10)
	c.Warn.or(10 * time.Minute)
	c.Sync.or(5 * time.Minute)
	c.ArgoNamespace = cmp.Or(c.ArgoNamespace, "argocd")
	for i := range c.Repositories {
		c.Repositories[i].settle(k.at("repositories").index(i))
	}
}

func (r *Repository) settle(k key) {
	k.at("url").endpoint(r.URL)
	r.Branch, r.Username = cmp.Or(r.Branch, "main"), cmp.Or(r.Username, "git")
	// No default: a manifest that other clusters share would change them too.
	k.at("path").must(r.Path != "", "give the directory whose manifests go to this cluster alone, or . for the whole repository")
	r.Path = cmp.Or(strings.TrimPrefix(path.Clean("/"+r.Path), "/"), ".")
	r.Token.settle(k.at("token"), "SLUICE_GIT_TOKEN")
}
