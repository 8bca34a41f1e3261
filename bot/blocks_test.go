package bot

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/view"
)

func TestALongViewIsCutToFitAndKeepsItsButtons(t *testing.T) {
	v := view.View{Title: "Findings", Lead: view.T("{}", strings.Repeat("<", 50_000)), Actions: []view.Action{{Label: "Stop", Command: []string{"stop"}}}}
	for range 500 {
		v.Add(view.Heading("Group"), view.List{{Text: view.T("finding {}", view.Code("shop/cart"))}})
	}
	blocks := blocksOf(v, messageRoom)
	encoded, _ := json.Marshal(blocks)
	if len(blocks) > messageRoom.blocks || len(encoded) > messageRoom.bytes {
		t.Errorf("%d blocks of %d bytes", len(blocks), len(encoded))
	}
	for _, want := range []string{"shop/cart", "left out for length", `"Stop"`} {
		if !strings.Contains(string(encoded), want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestUnescapeRecoversWhatWasTyped(t *testing.T) {
	got := unescape("why <http://a.example.com|a.example.com> <@U123|ann> <!subteam^S9> &lt;b&gt; &amp;lt;")
	if want := "why a.example.com U123 S9 <b> &lt;"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAMenuTooLongForItsFormBecomesATextField(t *testing.T) {
	input := view.Input{Name: "object", Label: "Object", Choices: slices.Repeat([]string{strings.Repeat("x", maxChoice)}, maxChoices)}
	encoded, _ := json.Marshal(modalOf(commands.Reply{Form: &view.Form{Title: "Change", Submit: "Next", Inputs: []view.Input{input}}}, ackRoom))
	if !strings.Contains(string(encoded), "plain_text_input") {
		t.Errorf("got %.300s", encoded)
	}
}
