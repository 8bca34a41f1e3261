package config

// Prometheus is where one cluster's metrics are.
type Prometheus struct {
	URL string `json:"url,omitempty"`
	// Token is a bearer token, if the server wants one.
	Token Secret `json:"token,omitzero"`
}

func (p *Prometheus) settle(k key) {
	if p.Token != (Secret{}) {
		p.Token.settle(k.at("token"), "")
		k.at("url").endpoint(p.URL)
	}
}
