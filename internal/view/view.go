// Package view is a small document type. A view knows no Slack: Block Kit, the
// terminal and HTML each render it, and every string in it is text, never markup.
package view

// Tone is the mood of a view or a line, shown as an icon or a colour.
type Tone int

// The tones.
const (
	Plain Tone = iota
	Good
	Busy
	Pending
	Warn
	Bad
)

// View is a message, a card or a page.
type View struct {
	Tone Tone
	// Title is a short heading. A reply in a thread has none.
	Title string
	// Lead is the one sentence that a notification shows.
	Lead   Text
	Blocks []Block
	// Actions survive when a renderer has to cut a long view short.
	Actions []Action
	// More says where to see the rest, if it is cut.
	More string
}

// Add appends blocks.
func (v *View) Add(blocks ...Block) { v.Blocks = append(v.Blocks, blocks...) }

// Empty reports whether there is nothing to show.
func (v View) Empty() bool { return v.Title == "" && len(v.Lead)+len(v.Blocks)+len(v.Actions) == 0 }

// Say returns a view of one sentence, formatted as by T.
func Say(tone Tone, format string, args ...any) View {
	return View{Tone: tone, Lead: T(format, args...)}
}

// Block is a part of a view: one of the types below.
type Block interface{ block() }

type (
	// Heading starts a part of the view.
	Heading string
	// Paragraph is running text.
	Paragraph Text
	// Note is small print.
	Note Text
	// Pre is text in a fixed-width font, such as a command or a picture.
	Pre string
	// Facts are labelled values.
	Facts []Fact
	// List is one item a line.
	List []Item
	// Table is short cells in columns.
	Table struct {
		Header []string
		Rows   [][]string
	}
	// Diff shows one object's values, old and new.
	Diff struct {
		Object string
		Lines  []DiffLine
	}
	// Buttons are actions that belong to the block before them.
	Buttons []Action
)

func (Heading) block()   {}
func (Paragraph) block() {}
func (Note) block()      {}
func (Pre) block()       {}
func (Facts) block()     {}
func (List) block()      {}
func (Table) block()     {}
func (Diff) block()      {}
func (Buttons) block()   {}

// Fact is a labelled value.
type Fact struct {
	Label string
	Value Text
}

// Item is a line of a list, with further lines under it.
type Item struct {
	Tone   Tone
	Text   Text
	Detail []Text
}

// DiffLine is one field, old and new.
type DiffLine struct {
	Field, Old, New string
}

// Action is a button. Pressing it is the same as typing its command.
type Action struct {
	Label   string
	Command []string
	// Tone is Good for the expected action and Bad for a destructive one.
	Tone Tone
	// Confirm, if set, is asked before the command runs.
	Confirm string
}

// Form asks for what a command still needs. Submitting it runs Command with each
// input as the argument or option of that name.
type Form struct {
	Title   string
	Submit  string
	Command []string
	Intro   View
	Inputs  []Input
}

// Input is a field of a form: free text, or one of Choices.
type Input struct {
	Name, Label, Hint, Initial string
	Choices                    []string
	// Check makes the input a tick box with this text. Ticked, its value is "yes".
	Check    string
	Optional bool
}
