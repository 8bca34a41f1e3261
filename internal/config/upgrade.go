package config

import "time"

// Upgrade tunes the runbook for one cluster.
type Upgrade struct {
	// Window is the length of a window when the command gives none.
	Window Duration `json:"window"`
	// Patience is how long a drain may stand still before it counts as blocked.
	// Evictions are refused for a while in healthy upgrades too.
	Patience Duration `json:"patience"`
	// Settle is how long new pods and nodes get to become Ready.
	Settle Duration `json:"settle"`
}

func (u *Upgrade) settle(k key) {
	k.at("window").duration(&u.Window, 2*time.Hour)
	k.at("patience").duration(&u.Patience, 2*time.Minute)
	k.at("settle").duration(&u.Settle, 10*time.Minute)
}
