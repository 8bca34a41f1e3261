package commands

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/suggest"
)

// Surface is where a call comes from.
type Surface int

// The surfaces. A verb lists those that it is offered on.
const (
	Slack Surface = 1 << iota
	Terminal
	// Button marks a verb that works in Slack and that help leaves out.
	Button
)

// Verb is one thing that a person can ask for.
type Verb struct {
	// Name is one word, or two as in "audit verify".
	Name    string
	Summary string
	On      Surface
	// Args go by position. Options go by name, as name=value or --name value.
	Args, Options []Param

	// asks marks a verb that only asks for an approval.
	asks bool
	run  func(*Service, context.Context, *Call) (Reply, error)
}

// Param is an argument or an option.
type Param struct {
	Name, Help string
	// Optional is for arguments. Rest takes all the loose words that follow.
	Optional, Rest bool

	// bare lists the values of an option that need no name before them.
	bare []string
	// choices fills the picker, given the values before this one. Nil means free text.
	choices func(*Service, context.Context, *Call) ([]string, error)
}

// Verbs returns the table that Slack and the terminal both draw on.
func Verbs() []Verb {
	return slices.Concat(checkVerbs(), runVerbs(), changeVerbs(), approvalVerbs(), doctorVerbs(), statusVerbs(), auditVerbs(), helpVerbs())
}

// Usage is the verb with its arguments, as in "stop RUN [REASON]".
func (v Verb) Usage() string {
	words := []string{v.Name}
	for _, arg := range v.Args {
		word := strings.ToUpper(arg.Name)
		if arg.Optional {
			word = "[" + word + "]"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

// hint ends a refusal of how the verb was typed.
func (v Verb) hint() string {
	hint := "The command is: " + v.Usage()
	for _, option := range v.Options {
		hint += " [" + option.Name + "=…]"
	}
	return hint
}

// param finds an argument or an option by name.
func (v Verb) param(typed string) (Param, error) {
	all := slices.Concat(v.Args, v.Options)
	names := each(all, func(p Param) string { return p.Name })
	name, err := suggest.Pick("option", typed, names)
	if err != nil {
		return Param{}, err
	}
	return all[slices.Index(names, name)], nil
}

// verbsOn lists the verbs offered on any of the surfaces.
func verbsOn(surfaces Surface) []Verb {
	return slices.DeleteFunc(Verbs(), func(v Verb) bool { return v.On&surfaces == 0 })
}

var clusterParam = Param{Name: "cluster", Help: "the AKS cluster's name", choices: func(s *Service, _ context.Context, _ *Call) ([]string, error) {
	return s.Fleet.Names(), nil
}}
