package commands

import (
	"encoding/json"
	"io"

	"github.com/sluice/sluice/internal/view"
)

// Output is how a reply is printed in a terminal.
type Output struct {
	JSON, Colour bool
}

// Print writes the reply's file if it has one, and otherwise its model or its view.
func (o Output) Print(w io.Writer, reply Reply) error {
	switch {
	case reply.File != nil:
		return reply.File.Write(w)
	case o.JSON && reply.Model != nil:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(reply.Model)
	}
	return view.Terminal{Colour: o.Colour}.Write(w, reply.View)
}
