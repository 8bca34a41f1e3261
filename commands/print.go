package commands

import (
	"bytes"
	"encoding/json"
	"io"
	"path"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// Output is how a reply is printed in a terminal.
type Output struct {
	JSON, Colour bool
	// Screen is set when the output is not redirected.
	Screen bool
}

// Print writes the reply's model if that is asked for, and otherwise its file or its view.
func (o Output) Print(w io.Writer, reply Reply) error {
	switch file := reply.File; {
	case o.JSON && reply.Model != nil:
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(reply.Model); err != nil {
			return err
		}
		_, err := w.Write(view.PrintableJSON(encoded.Bytes()))
		return err
	case o.JSON && file != nil:
		return model.Refuse("That writes the file %s, which has no JSON form. Leave out -o json.", file.Name)
	case file == nil:
		return view.Terminal{Colour: o.Colour}.Write(w, reply.View)
	case o.Screen && path.Ext(file.Name) != ".csv" && path.Ext(file.Name) != ".jsonl":
		return model.Refuse("That is no file to read in a terminal. Add: > %s", file.Name)
	default:
		return file.Write(w)
	}
}
