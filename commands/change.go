package commands

func changeVerbs() []Verb { return nil }
