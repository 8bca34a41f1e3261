package demo

func windows() []Scenario { return nil }
