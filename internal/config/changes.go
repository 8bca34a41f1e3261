package config

// Changes bounds the temporary changes to one cluster.
type Changes struct{}

func (c *Changes) settle(key) {}
