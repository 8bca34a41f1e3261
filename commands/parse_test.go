package commands_test

import (
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/runbooks"
)

func TestSplitReadsCommandsAsPeopleTypeThem(t *testing.T) {
	for typed, want := range map[string][]string{
		"  stop\u00a0R-1\r\n":         {"stop", "R-1"},
		"stop `R-1` “two words”":      {"stop", "R-1", "two words"},
		"stop *R-1* it's Bob’s turn":  {"stop", "R-1", "it's", "Bob's", "turn"},
		"audit —limit 5":              {"audit", "--limit", "5"},
		"audit person=‘On call’ x=\"": {"audit", "person=On call", `x="`},
	} {
		if got := commands.Split(typed); !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, want %q", typed, got, want)
		}
	}
}

func TestAPanicInAVerbBecomesAnError(t *testing.T) {
	storeless := commands.Service{Env: runbooks.Env{Log: slog.New(slog.DiscardHandler)}}
	_, err := storeless.Do(t.Context(), commands.Call{From: commands.Terminal, Words: []string{"status"}})
	if err == nil || !strings.Contains(err.Error(), "internal error") {
		t.Fatalf("got %v", err)
	}
}
