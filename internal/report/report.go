// Package report renders views and a timeline as one HTML page, which needs no
// network and no script, and prints as it reads.
package report

import (
	_ "embed"
	"html/template"
	"io"
	"reflect"

	"github.com/sluice/sluice/internal/view"
)

// Page is a whole report.
type Page struct {
	// Kicker says what sort of page it is, above the title.
	Kicker string
	// Summary has the page's title, its verdict and its main facts.
	Summary  view.View
	Timeline Timeline
	Sections []Section
	Footer   view.Text
}

// Section is a heading over some views. A view with a title is drawn as a card.
type Section struct {
	Heading string
	Views   []view.View
}

// Add appends a section, unless it has nothing in it.
func (p *Page) Add(heading string, views ...view.View) {
	if len(views) > 0 {
		p.Sections = append(p.Sections, Section{heading, views})
	}
}

//go:embed page.html
var source string

var (
	toneNames  = map[view.Tone]string{view.Plain: "plain", view.Good: "good", view.Busy: "busy", view.Pending: "pending", view.Warn: "warn", view.Bad: "bad"}
	styleNames = map[view.Style]string{view.StyleStrong: "strong", view.StyleCode: "code", view.StyleLink: "link", view.StyleTime: "time"}

	page = template.Must(template.New("page").Funcs(template.FuncMap{
		"kind":  func(b view.Block) string { return reflect.TypeOf(b).Name() },
		"tone":  func(t view.Tone) string { return toneNames[t] },
		"style": func(s view.Style) string { return styleNames[s] },
	}).Parse(source))
)

// Write renders the page.
func (p Page) Write(w io.Writer) error { return page.Execute(printable{w}, p) }

// printable drops what html/template lets through: characters that would reorder the
// text, or steer a terminal that the page is printed to. A template writes whole runes.
type printable struct{ io.Writer }

func (p printable) Write(text []byte) (int, error) {
	_, err := io.WriteString(p.Writer, view.Printable(string(text)))
	return len(text), err
}
