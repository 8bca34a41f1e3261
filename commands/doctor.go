package commands

func doctorVerbs() []Verb { return nil }
