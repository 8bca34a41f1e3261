package demo

func changes() []Scenario { return nil }
