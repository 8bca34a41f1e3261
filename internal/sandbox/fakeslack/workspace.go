// Package fakeslack stands in for a Slack workspace: the Web API and Socket Mode
// for the bot, and people who type, click and submit. It enforces Slack's limits,
// deadlines and rates, and keeps a list of the ways in which the bot broke them.
package fakeslack

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// The workspace's identity and the tokens that it accepts.
const (
	Team     = "T0SANDBOX"
	BotToken = "xoxb-sandbox"
	AppToken = "xapp-sandbox"
)

// User is a person, in the form that users.info returns.
type User struct {
	ID      string `json:"id"`
	Team    string `json:"team_id"`
	Name    string `json:"real_name"`
	Guest   bool   `json:"is_restricted"`
	Deleted bool   `json:"deleted"`
	TZ      string `json:"tz"`
}

// Message is a message as it stands now.
type Message struct {
	TS, Channel string
	// Thread is the parent's TS, for a reply.
	Thread    string
	Broadcast bool
	// For is the only user who sees an ephemeral or a direct message.
	For    string
	Text   string
	Blocks []Block
	File   *File
	Edits  int
	// Deleted marks a message that is gone. It keeps its place in the list.
	Deleted bool
}

// File is an upload.
type File struct {
	Name    string
	Content []byte

	length int
}

// View is a modal or App Home.
type View struct {
	ID       string  `json:"id"`
	Type     string  `json:"type"`
	Title    *Block  `json:"title,omitempty"`
	Submit   *Block  `json:"submit,omitempty"`
	Close    *Block  `json:"close,omitempty"`
	Blocks   []Block `json:"blocks"`
	Metadata string  `json:"private_metadata"`
	// Errors holds the bot's objections to the last submission, by block ID.
	Errors map[string]string `json:"errors,omitempty"`
}

// Workspace is the stand-in. Serve it on loopback and set URL before using it.
type Workspace struct {
	URL string

	mu       sync.Mutex
	serial   int
	users    map[string]User
	groups   map[string][]string
	channels []string
	messages []Message
	modals   map[string]View
	homes    map[string]View
	uploads  map[string]*File
	grants   map[string]*grant
	rates    map[string]*rate.Limiter
	faults   []string
	// noUploads is a workspace's ban on files.
	noUploads bool
	socket    *socket
}

// grant is a trigger ID, a response URL or a socket ticket: good for a few uses,
// for a while.
type grant struct {
	user, channel, message string
	// inModal marks the trigger of a click in a modal.
	inModal bool
	uses    int
	expires time.Time
}

// New returns a workspace in which the bot is a member of the channels.
func New(channels ...string) *Workspace {
	return &Workspace{
		channels: channels, users: map[string]User{}, groups: map[string][]string{}, modals: map[string]View{},
		homes: map[string]View{}, uploads: map[string]*File{}, grants: map[string]*grant{}, rates: map[string]*rate.Limiter{},
	}
}

// SetUser adds or changes a person.
func (w *Workspace) SetUser(u User) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.users[u.ID] = u
}

// SetGroup adds or changes a user group.
func (w *Workspace) SetGroup(id string, members ...string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.groups[id] = members
}

// BanUploads has the workspace refuse files.
func (w *Workspace) BanUploads() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.noUploads = true
}

// Delete removes a message, as an admin can. The bot is not told.
func (w *Workspace) Delete(ts string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m := w.message(ts); m != nil {
		*m = Message{TS: m.TS, Channel: m.Channel, Thread: m.Thread, Edits: m.Edits + 1, Deleted: true}
	}
}

// Users returns everyone, by ID.
func (w *Workspace) Users() map[string]User {
	w.mu.Lock()
	defer w.mu.Unlock()
	return maps.Clone(w.users)
}

// Messages returns every message, oldest first.
func (w *Workspace) Messages() []Message {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.messages)
}

// Modal returns the modal that a user has open.
func (w *Workspace) Modal(user string) (View, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v, open := w.modals[user]
	return v, open
}

// Home returns the App Home last published for a user.
func (w *Workspace) Home(user string) (View, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	v, published := w.homes[user]
	return v, published
}

// Faults lists what the bot did that real Slack would have refused or dropped.
func (w *Workspace) Faults() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.faults)
}

func (w *Workspace) id(prefix string) string {
	w.serial++
	return fmt.Sprintf("%s%06d", prefix, w.serial)
}

func (w *Workspace) add(m Message) string {
	m.TS = w.id(fmt.Sprint(time.Now().Unix(), "."))
	w.messages = append(w.messages, m)
	return m.TS
}

func (w *Workspace) message(ts string) *Message {
	for i := len(w.messages) - 1; i >= 0; i-- {
		if w.messages[i].TS == ts && !w.messages[i].Deleted {
			return &w.messages[i]
		}
	}
	return nil
}

func (w *Workspace) grant(g grant, life time.Duration) string {
	id := w.id("grant")
	g.expires = time.Now().Add(life)
	w.grants[id] = &g
	return id
}

// spend uses a grant once. It returns nil for one that is unknown, spent or expired.
func (w *Workspace) spend(id string) *grant {
	g := w.grants[id]
	if g == nil || g.uses == 0 || time.Now().After(g.expires) {
		return nil
	}
	g.uses--
	return g
}
