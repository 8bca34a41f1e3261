package bot

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/slack-go/slack"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/view"
)

const (
	// A longer list, or a longer choice, than a menu holds is asked for as text.
	maxChoices, maxChoice = 100, 75
	// maxMetadata is what a form can carry to its submission.
	maxMetadata = 3000
)

// modalOf renders a reply's form, or its view if it has none. A form is shown whole or
// not at all: whoever submits it answers for everything on it.
func modalOf(reply commands.Reply, r room) slack.ModalViewRequest {
	modal := slack.ModalViewRequest{Type: slack.VTModal, Title: plain("Sluice", 24), Close: plain("Close", 24)}
	form := reply.Form
	if form == nil {
		modal.Blocks.BlockSet = blocksOf(reply.View, r)
		return modal
	}
	blocks := formBlocks(*form, true)
	if !r.holds(blocks) {
		blocks = formBlocks(*form, false)
	}
	command, _ := json.Marshal(form.Command) // Strings always encode.
	if !r.holds(blocks) || len(command) > maxMetadata {
		return modalOf(say(view.Warn, "Slack cannot show all of “{}” at once, so it cannot be submitted. Deny or drop it, and ask for it in smaller parts.", form.Title), r)
	}
	modal.Title, modal.Submit, modal.Close = plain(form.Title, 24), plain(form.Submit, 24), plain("Cancel", 24)
	modal.PrivateMetadata, modal.Blocks.BlockSet = string(command), blocks
	return modal
}

// formBlocks asks for a choice as text if menus is false. They can take most of the room.
func formBlocks(form view.Form, menus bool) []slack.Block {
	blocks := render(form.Intro)
	for _, input := range form.Inputs {
		if !menus {
			input.Choices = nil
		}
		blocks = append(blocks, inputOf(input))
	}
	return blocks
}

func inputOf(input view.Input) slack.Block {
	var element slack.BlockElement = slack.NewPlainTextInputBlockElement(nil, input.Name).WithInitialValue(input.Initial)
	switch n := len(input.Choices); {
	case input.Check != "":
		if utf8.RuneCountInString(input.Check) > maxChoice { // A label has room for all of it.
			input.Label, input.Check = input.Check, "Yes"
		}
		element = slack.NewCheckboxGroupsBlockElement(input.Name, slack.NewOptionBlockObject("yes", plain(input.Check, maxChoice), nil))
	case n > 0 && n <= maxChoices && !slices.ContainsFunc(input.Choices, func(c string) bool { return len(c) > maxChoice }):
		menu := slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, input.Name)
		for _, choice := range input.Choices {
			option := slack.NewOptionBlockObject(choice, plain(choice, maxChoice), nil)
			if menu.Options = append(menu.Options, option); strings.EqualFold(choice, input.Initial) || n == 1 && !input.Optional {
				menu.InitialOption = option
			}
		}
		element = menu
	}
	block := slack.NewInputBlock(input.Name, plain(input.Label, 2000), nil, element).WithOptional(input.Optional)
	if input.Hint != "" {
		block.Hint = plain(input.Hint, 2000)
	}
	return block
}

// valuesOf reads a submitted form.
func valuesOf(state *slack.ViewState) map[string]string {
	values := map[string]string{}
	if state == nil {
		return values
	}
	for name, actions := range state.Values {
		action := actions[name]
		if values[name] = cmp.Or(action.Value, action.SelectedOption.Value); len(action.SelectedOptions) > 0 {
			values[name] = action.SelectedOptions[0].Value
		}
	}
	return values
}
