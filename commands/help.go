package commands

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

func helpVerbs() []Verb {
	return []Verb{{Name: "help", Summary: "List the commands", On: Slack, Args: []Param{{Name: "command", Optional: true, Rest: true}}, run: (*Service).help}}
}

func (s *Service) help(_ context.Context, c *Call) (Reply, error) {
	if topic := c.Values["command"]; topic != "" {
		about := Call{From: Slack, Words: strings.Fields(topic)}
		if _, err := about.findVerb(); err != nil {
			return Reply{}, err
		}
		return Reply{View: s.helpOn(about.verb)}, nil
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

// picker asks for the first missing argument, since its value decides the choices
// for the next. With the last one it offers the optional arguments too.
func (s *Service) picker(ctx context.Context, c *Call, missing []Param) (Reply, error) {
	form := &view.Form{Title: capital(c.verb.Name), Submit: capital(c.verb.Name), Command: c.command(), Intro: view.Say(view.Plain, "{}.", c.verb.Summary)}
	if slices.ContainsFunc(missing[1:], func(p Param) bool { return !p.Optional }) {
		missing, form.Submit = missing[:1], "Next"
	}
	for i, arg := range missing {
		input := view.Input{Name: arg.Name, Label: capital(arg.Name), Hint: capital(arg.Help), Optional: arg.Optional, Initial: c.Values[arg.Name]}
		if arg.choices != nil && i == 0 {
			var err error
			if input.Choices, err = arg.choices(s, ctx, c); err != nil {
				return Reply{}, err
			}
			if len(input.Choices) == 0 {
				return Reply{}, model.Refuse("There is no %s to choose just now.", arg.Name)
			}
		}
		form.Inputs = append(form.Inputs, input)
	}
	return Reply{Form: form}, nil
}

func capital(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:]
}
