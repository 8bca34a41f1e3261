// Package config reads and checks Sluice's settings.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/suggest"
)

// Config is the whole configuration file.
type Config struct {
	Slack    Slack     `json:"slack"`
	Azure    Azure     `json:"azure"`
	Audit    Audit     `json:"audit"`
	Clusters []Cluster `json:"clusters"`
}

// Cluster is one AKS cluster and the rules that hold for it.
type Cluster struct {
	Name          string `json:"name"`
	Subscription  string `json:"subscription"`
	ResourceGroup string `json:"resourceGroup"`
	// Channel is the ID of the Slack channel that gets the cluster's cards.
	Channel    string     `json:"channel"`
	Kubernetes Kubernetes `json:"kubernetes"`
	Approvals  Approvals  `json:"approvals"`
	Upgrade    Upgrade    `json:"upgrade"`
	Changes    Changes    `json:"changes"`
	Prometheus Prometheus `json:"prometheus,omitzero"`
	Doctor     Doctor     `json:"doctor,omitzero"`
}

// Load reads the file at path, fills in defaults and checks every key.
func Load(path string) (*Config, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	defer f.Close()
	cfg, err := Read(f)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cfg, nil
}

// Read is Load for a configuration that is already open.
func Read(r io.Reader) (*Config, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	var cfg Config
	if err := decode(text, &cfg); err != nil {
		return nil, err
	}
	var all []error
	cfg.settle(key{problems: &all})
	return &cfg, errors.Join(all...)
}

// Cluster finds a cluster by the name that someone typed.
func (c *Config) Cluster(typed string) (*Cluster, error) {
	name, err := suggest.Pick("cluster", typed, c.ClusterNames())
	for i := range c.Clusters {
		if c.Clusters[i].Name == name {
			return &c.Clusters[i], nil
		}
	}
	return nil, err
}

// ClusterNames lists the clusters in the order of the file.
func (c *Config) ClusterNames() []string {
	names := make([]string, len(c.Clusters))
	for i, cluster := range c.Clusters {
		names[i] = cluster.Name
	}
	return names
}

var (
	clusterName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,62}$`)
	guid        = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// Each section's settle fills in its defaults and reports its own mistakes.
func (c *Config) settle(k key) {
	c.Slack.settle(k.at("slack"))
	c.Azure.settle(k.at("azure"))
	c.Audit.settle(k.at("audit"))
	k.at("clusters").must(len(c.Clusters) > 0, "list at least one cluster")
	seen := map[string]bool{}
	for i := range c.Clusters {
		cluster, at := &c.Clusters[i], k.at("clusters").index(i)
		cluster.Channel = cmp.Or(cluster.Channel, c.Slack.Channel)
		cluster.settle(at)
		at.at("name").must(!seen[strings.ToLower(cluster.Name)], "%q is listed twice", cluster.Name)
		seen[strings.ToLower(cluster.Name)] = true
	}
}

func (c *Cluster) settle(k key) {
	k.at("name").matches(c.Name, clusterName, "the AKS cluster's name")
	k.at("subscription").matches(c.Subscription, guid, "a subscription ID")
	k.at("resourceGroup").must(c.ResourceGroup != "", "give the cluster's resource group")
	k.at("channel").channel(&c.Channel)
	c.Kubernetes.settle(k.at("kubernetes"))
	c.Approvals.settle(k.at("approvals"))
	c.Upgrade.settle(k.at("upgrade"))
	c.Changes.settle(k.at("changes"))
	c.Prometheus.settle(k.at("prometheus"))
	c.Doctor.settle(k.at("doctor"))
}
