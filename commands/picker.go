package commands

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// picker asks for argument number at, the first that is missing, since its value
// decides the choices for the next. With the last one it offers the optional ones too.
func (s *Service) picker(ctx context.Context, c *Call, at int) (Reply, error) {
	// "why shop/cart" has left out the cluster, not the name.
	if typed := c.Values[clusterParam.Name]; typed != "" {
		if _, err := s.site(c, typed); err != nil {
			return Reply{}, model.Refuse("%v %s", err, c.verb.hint())
		}
	}
	missing := c.verb.Args[at:]
	first := inputFor(c, missing[0])
	if missing[0].choices != nil {
		var err error
		if first.Choices, err = missing[0].choices(s, ctx, c); err != nil {
			return Reply{}, err
		} else if len(first.Choices) == 0 {
			return Reply{}, model.Refuse("There is no %s to choose just now.", first.Name)
		}
	}
	next := slices.IndexFunc(missing[1:], func(p Param) bool { return !p.Optional && c.Values[p.Name] == "" })
	// The last form is always shown, so nothing runs on a choice that nobody saw.
	if next >= 0 && len(first.Choices) == 1 {
		c.Values[first.Name] = first.Choices[0]
		return s.picker(ctx, c, at+1+next)
	}
	form := &view.Form{Title: capital(c.verb.Name), Submit: "Next", Command: c.command(), Intro: view.Say(view.Plain, "{}.", c.verb.Summary), Inputs: []view.Input{first}}
	var chosen view.Facts
	for _, arg := range c.verb.Args[:at] {
		chosen = append(chosen, view.Fact{Label: capital(arg.Name), Value: view.T("{}", view.Code(c.Values[arg.Name]))})
	}
	if form.Intro.Add(chosen); next < 0 {
		if form.Submit = form.Title; c.verb.asks {
			form.Submit = "Ask for approval"
		}
		for _, arg := range missing[1:] {
			form.Inputs = append(form.Inputs, inputFor(c, arg))
		}
	}
	return Reply{Form: form}, nil
}

func inputFor(c *Call, arg Param) view.Input {
	return view.Input{Name: arg.Name, Label: capital(arg.Name), Hint: capital(arg.Help), Optional: arg.Optional, Initial: c.Values[arg.Name]}
}
