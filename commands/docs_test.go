package commands_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
)

func TestTheCommandsPageHasEveryVerbAsItIsTyped(t *testing.T) {
	page, err := os.ReadFile("../docs/commands.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, verb := range commands.Verbs() {
		if verb.On != commands.Button && !strings.Contains(string(page), verb.Usage()+"`") {
			t.Errorf("%s is missing", verb.Usage())
		}
	}
}
