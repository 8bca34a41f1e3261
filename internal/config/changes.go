package config

import (
	"cmp"
	"net/url"
	"path"
	"strings"
	"time"
)

// Changes bounds the temporary changes to one cluster.
type Changes struct {
	// MaxDuration is the longest that one approval keeps a change in force.
	MaxDuration Duration `json:"maxDuration"`
	// MaxExtraReplicas bounds what scale and raise-floor add.
	MaxExtraReplicas int `json:"maxExtraReplicas"`
	// MaxDisruptions bounds how many more disruptions a relaxed budget allows.
	MaxDisruptions int `json:"maxDisruptions"`
	// MaxQuotaPercent bounds how far a quota is raised above its old value or its use.
	MaxQuotaPercent int `json:"maxQuotaPercent"`
	MaxSurge        int `json:"maxSurge"`
	// Warn is how long before its expiry a change's owner is told.
	Warn Duration `json:"warn"`

	// ArgoNamespace holds Argo CD's Applications.
	ArgoNamespace string       `json:"argoNamespace"`
	Repositories  []Repository `json:"repositories,omitempty"`
	// Sync is how long a reconciler may take to bring a commit to the cluster.
	Sync Duration `json:"sync"`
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
	k.at("maxDuration").duration(&c.MaxDuration, 12*time.Hour)
	k.at("maxExtraReplicas").atLeastOne(&c.MaxExtraReplicas, 10)
	k.at("maxDisruptions").atLeastOne(&c.MaxDisruptions, 1)
	k.at("maxQuotaPercent").atLeastOne(&c.MaxQuotaPercent, 100)
	k.at("maxSurge").atLeastOne(&c.MaxSurge, 10)
	k.at("warn").duration(&c.Warn, 10*time.Minute)
	k.at("sync").duration(&c.Sync, 5*time.Minute)
	c.ArgoNamespace = cmp.Or(c.ArgoNamespace, "argocd")
	for i := range c.Repositories {
		c.Repositories[i].settle(k.at("repositories").index(i))
	}
}

func (r *Repository) settle(k key) {
	k.at("url").publicEndpoint(r.URL)
	r.Branch, r.Username = cmp.Or(r.Branch, "main"), cmp.Or(r.Username, "git")
	// No default: a manifest that other clusters share would change them too.
	k.at("path").must(r.Path != "", "give the directory whose manifests go to this cluster alone, or . for the whole repository")
	r.Path = cmp.Or(strings.TrimPrefix(path.Clean("/"+r.Path), "/"), ".")
	r.Token.settle(k.at("token"), "SLUICE_GIT_TOKEN")
}

// publicEndpoint checks a URL that is also shown on cards and kept on the record.
func (k key) publicEndpoint(value string) {
	k.endpoint(value)
	u, err := url.Parse(value)
	k.must(err != nil || u.User == nil, "take the user name and password out of the URL, which is shown and recorded")
}

func (k key) atLeastOne(n *int, fallback int) {
	*n = cmp.Or(*n, fallback)
	k.must(*n > 0, "must be 1 or more")
}
