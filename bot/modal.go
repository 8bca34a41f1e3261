package bot

import (
	"cmp"
	"encoding/json"

	"github.com/slack-go/slack"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/view"
)

// maxChoices is what a Slack menu holds. A longer list is asked for as text.
const maxChoices = 100

// modalOf renders a reply's form, or its view if it has none.
func modalOf(reply commands.Reply) slack.ModalViewRequest {
	modal := slack.ModalViewRequest{Type: slack.VTModal, Title: plain("Sluice", 24), Close: plain("Close", 24)}
	form := reply.Form
	if form == nil {
		modal.Blocks.BlockSet = blocksOf(reply.View, modalRoom)
		return modal
	}
	command, _ := json.Marshal(form.Command) // Strings always encode.
	modal.Title, modal.Submit, modal.Close = plain(form.Title, 24), plain(form.Submit, 24), plain("Cancel", 24)
	modal.PrivateMetadata = string(command)
	modal.Blocks.BlockSet = blocksOf(form.Intro, modalRoom)
	for _, input := range form.Inputs {
		block := slack.NewInputBlock(input.Name, plain(input.Label, 2000), nil, elementOf(input)).WithOptional(input.Optional)
		if input.Hint != "" {
			block.Hint = plain(input.Hint, 2000)
		}
		modal.Blocks.BlockSet = append(modal.Blocks.BlockSet, block)
	}
	return modal
}

func elementOf(input view.Input) slack.BlockElement {
	switch n := len(input.Choices); {
	case input.Check != "":
		return slack.NewCheckboxGroupsBlockElement(input.Name, slack.NewOptionBlockObject("yes", plain(input.Check, 75), nil))
	case n > 0 && n <= maxChoices:
		menu := slack.NewOptionsSelectBlockElement(slack.OptTypeStatic, nil, input.Name)
		for _, choice := range input.Choices {
			option := slack.NewOptionBlockObject(choice, plain(choice, 75), nil)
			if menu.Options = append(menu.Options, option); choice == input.Initial || n == 1 {
				menu.InitialOption = option
			}
		}
		return menu
	}
	return slack.NewPlainTextInputBlockElement(nil, input.Name).WithInitialValue(input.Initial)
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
