package commands

import (
	"context"
	"strings"

	"github.com/sluice/sluice/internal/view"
)

func helpVerbs() []Verb {
	return []Verb{{Name: "help", Summary: "List the commands", On: Slack, Args: []Param{{Name: "command", Help: "a command's name", Optional: true, Rest: true}}, run: (*Service).help}}
}

func (s *Service) help(_ context.Context, c *Call) (Reply, error) {
	if topic := c.Values["command"]; topic != "" {
		verb, _, err := findVerb(Slack, strings.Fields(topic))
		return Reply{View: s.helpOn(verb)}, err
	}
	v := view.View{Title: "Sluice", Lead: view.T("Press a button or type a command. {} explains one.", view.Code(s.Config.Slack.Command+" help COMMAND"))}
	var list view.List
	for _, verb := range verbsOn(Slack) {
		if verb.Name == "help" {
			continue
		}
		list = append(list, view.Item{Text: view.T("{}  {}", view.Code(verb.Usage()), verb.Summary)})
		v.Actions = append(v.Actions, view.Action{Label: capital(verb.Name), Command: strings.Fields(verb.Name)})
	}
	v.Add(list)
	return Reply{View: v}, nil
}

func (s *Service) helpOn(verb Verb) view.View {
	v := view.Say(view.Plain, "{}  {}", view.Code(s.Config.Slack.Command+" "+verb.Usage()), verb.Summary)
	var facts view.Facts
	for _, arg := range verb.Args {
		facts = append(facts, view.Fact{Label: strings.ToUpper(arg.Name), Value: view.T("{}", arg.Help)})
	}
	for _, option := range verb.Options {
		facts = append(facts, view.Fact{Label: option.Name + "=", Value: view.T("{}", option.Help)})
	}
	v.Add(facts)
	return v
}
