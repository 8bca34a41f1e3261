package config

import "time"

// Prometheus is where one cluster's metrics are, and which of them stop an upgrade.
type Prometheus struct {
	URL string `json:"url,omitempty"`
	// Token is a bearer token, if the server wants one.
	Token   Secret   `json:"token,omitzero"`
	Signals []Signal `json:"signals,omitempty"`
	// Baseline is how far back a signal's usual value is taken from.
	Baseline Duration `json:"baseline,omitzero"`
}

// Signal is a query that must stay within bounds. Each of its series must.
type Signal struct {
	Name  string   `json:"name"`
	Query string   `json:"query"`
	Min   *float64 `json:"min,omitempty"`
	Max   *float64 `json:"max,omitempty"`
	// RisePercent is how far above its baseline it may go. Given Max too, the higher
	// bound holds, so that a baseline near zero does not make every blip a breach.
	RisePercent *float64 `json:"risePercent,omitempty"`
	// For is how long it may be out of bounds. Zero means upgrade.tolerance.
	For Duration `json:"for,omitzero"`
}

func (p *Prometheus) settle(k key) {
	if p.Token != (Secret{}) {
		p.Token.settle(k.at("token"), "")
		k.at("url").endpoint(p.URL)
	} else if p.URL != "" {
		k.at("url").address(p.URL)
	}
	if len(p.Signals) == 0 {
		return
	}
	k.at("url").must(p.URL != "", "give the server that the signals are read from")
	p.Baseline.or(30 * time.Minute)
	seen := map[string]bool{}
	for i := range p.Signals {
		s, at := &p.Signals[i], k.at("signals").index(i)
		at.at("name").must(s.Name != "" && !seen[s.Name], "give each signal a name of its own")
		at.at("query").must(s.Query != "", "give a PromQL query")
		at.must(s.Min != nil || s.Max != nil || s.RisePercent != nil, "give min, max or risePercent")
		at.must(s.Min == nil || s.Max == nil || *s.Min <= *s.Max, "min is above max")
		at.at("risePercent").must(s.RisePercent == nil || *s.RisePercent >= 0, "must not be negative")
		seen[s.Name] = true
	}
}
