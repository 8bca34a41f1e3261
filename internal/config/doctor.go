package config

// Doctor tunes the checks of one cluster.
type Doctor struct{}

func (d *Doctor) settle(key) {}
