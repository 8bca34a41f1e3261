package model

import "cmp"

// Person is whoever acts. ID is a Slack user ID, and is empty for Sluice itself
// and for someone at a terminal.
type Person struct {
	ID   string `json:"id,omitempty"`
	Name string `json:"name"`
}

// Sluice is the actor of everything that no person asked for just then.
var Sluice = Person{Name: "Sluice"}

func (p Person) String() string { return cmp.Or(p.Name, p.ID) }
