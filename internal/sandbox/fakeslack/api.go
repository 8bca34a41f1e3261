package fakeslack

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

// maxBlocksBytes is about where real messages have met msg_blocks_too_long.
const maxBlocksBytes = 11_000

// fields is the rest of a reply, beside ok.
type fields map[string]any

// method serves one Web API method under the lock, and returns Slack's error code or "".
type method struct {
	perMinute int
	serve     func(*Workspace, *http.Request) (fields, string)
}

var methods = map[string]method{
	"apps.connections.open":        {50, (*Workspace).openConnection},
	"auth.test":                    {100, (*Workspace).authTest},
	"chat.postMessage":             {60, (*Workspace).postMessage},
	"chat.update":                  {50, (*Workspace).updateMessage},
	"views.open":                   {100, (*Workspace).putView},
	"views.update":                 {100, (*Workspace).putView},
	"views.publish":                {100, (*Workspace).putView},
	"conversations.open":           {50, (*Workspace).openDirect},
	"users.info":                   {100, (*Workspace).userInfo},
	"usergroups.list":              {20, (*Workspace).listGroups},
	"usergroups.users.list":        {20, (*Workspace).groupMembers},
	"files.getUploadURLExternal":   {100, (*Workspace).beginUpload},
	"files.completeUploadExternal": {100, (*Workspace).completeUpload},
}

// ServeHTTP speaks the Web API under /api/, and serves the URLs that it hands out.
func (w *Workspace) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	switch dir, name := path.Split(r.URL.Path); dir {
	case "/api/":
		w.serveMethod(out, r, name)
	case "/socket/":
		w.serveSocket(out, r, name)
	case "/respond/":
		w.serveResponse(out, r, name)
	case "/upload/":
		w.serveUpload(out, r, name)
	default:
		http.NotFound(out, r)
	}
}

func (w *Workspace) serveMethod(out http.ResponseWriter, r *http.Request, name string) {
	want := BotToken
	if name == "apps.connections.open" {
		want = AppToken
	}
	token := cmp.Or(r.PostFormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	w.mu.Lock()
	defer w.mu.Unlock()
	m, known := methods[name]
	reply, code := fields{}, ""
	switch {
	case !known:
		code = "unknown_method"
	case token != want:
		code = "invalid_auth"
	case !w.allow(name, r.PostFormValue("channel"), m.perMinute):
		out.Header().Set("Retry-After", "1")
		out.WriteHeader(http.StatusTooManyRequests)
		return
	default:
		reply, code = m.serve(w, r)
	}
	if code != "" {
		reply = fields{"error": code}
	}
	reply["ok"] = code == ""
	out.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(out).Encode(reply)
}

// allow counts a call. Slack does not publish its bursts; this takes half a minute's worth.
func (w *Workspace) allow(name, channel string, perMinute int) bool {
	if name == "chat.postMessage" {
		name += channel
	}
	if w.rates[name] == nil {
		w.rates[name] = rate.NewLimiter(rate.Limit(perMinute)/60, perMinute/2)
	}
	return w.rates[name].Allow()
}

func (w *Workspace) fault(code, detail string) string {
	w.faults = append(w.faults, code+": "+detail)
	return code
}

func (w *Workspace) authTest(*http.Request) (fields, string) {
	return fields{"team_id": Team, "team": "Sandbox", "user_id": "U0SLUICE"}, ""
}

func (w *Workspace) userInfo(r *http.Request) (fields, string) {
	if user, ok := w.users[r.FormValue("user")]; ok {
		return fields{"user": user}, ""
	}
	return nil, "user_not_found"
}

func (w *Workspace) openDirect(r *http.Request) (fields, string) {
	if user, ok := w.users[r.FormValue("users")]; ok {
		return fields{"channel": fields{"id": "D" + user.ID}}, ""
	}
	return nil, "user_not_found"
}

func (w *Workspace) listGroups(r *http.Request) (fields, string) {
	var groups []fields
	for id, members := range w.groups {
		group := fields{"id": id}
		if r.FormValue("include_count") == "true" {
			group["user_count"] = len(members)
		}
		if r.FormValue("include_users") == "true" {
			group["users"] = append([]string{}, members...)
		}
		groups = append(groups, group)
	}
	return fields{"usergroups": groups}, ""
}

func (w *Workspace) groupMembers(r *http.Request) (fields, string) {
	if members, ok := w.groups[r.FormValue("usergroup")]; ok {
		return fields{"users": members}, ""
	}
	return nil, "no_such_subteam"
}

// content checks a message's text and blocks.
func (w *Workspace) content(text, blocks string) (m Message, code string) {
	m.Text = text
	switch {
	case text == "":
		return m, w.fault("no_text", blocks)
	case strings.Contains(text, "<!"):
		return m, w.fault("would_notify_everyone", text)
	case len([]rune(text)) > 4000:
		return m, w.fault("msg_too_long", text)
	case len(blocks) > maxBlocksBytes:
		return m, w.fault("msg_blocks_too_long", text)
	case json.Unmarshal([]byte(cmp.Or(blocks, "[]")), &m.Blocks) != nil:
		return m, w.fault("invalid_blocks_format", blocks)
	case check(m.Blocks, 50) != "":
		return m, w.fault("invalid_blocks", check(m.Blocks, 50))
	}
	return m, ""
}

func (w *Workspace) postMessage(r *http.Request) (fields, string) {
	m, code := w.content(r.FormValue("text"), r.FormValue("blocks"))
	m.Channel, m.Thread, m.Broadcast = r.FormValue("channel"), r.FormValue("thread_ts"), r.FormValue("reply_broadcast") == "true"
	if !slices.Contains(w.channels, m.Channel) {
		code = "not_in_channel"
	}
	if code != "" {
		return nil, code
	}
	// Slack takes a reply to a deleted message, and puts it in the channel.
	if w.message(m.Thread) == nil {
		m.Thread, m.Broadcast = "", false
	}
	return fields{"channel": m.Channel, "ts": w.add(m)}, ""
}

func (w *Workspace) updateMessage(r *http.Request) (fields, string) {
	m := w.message(r.FormValue("ts"))
	if m == nil || m.Channel != r.FormValue("channel") || m.For != "" {
		return nil, "message_not_found"
	}
	edit, code := w.content(r.FormValue("text"), r.FormValue("blocks"))
	if code == "" {
		m.Text, m.Blocks, m.Edits = edit.Text, edit.Blocks, m.Edits+1
	}
	return fields{"channel": m.Channel, "ts": m.TS}, code
}

// serveResponse takes a post to a response URL.
func (w *Workspace) serveResponse(out http.ResponseWriter, r *http.Request, id string) {
	var sent struct {
		Text    string
		Blocks  json.RawMessage
		Replace bool `json:"replace_original"`
	}
	_ = json.NewDecoder(r.Body).Decode(&sent) // Then it has no text, and is refused below.
	w.mu.Lock()
	defer w.mu.Unlock()
	g := w.spend(id)
	m, code := w.content(sent.Text, string(sent.Blocks))
	switch {
	case g == nil:
		http.Error(out, "expired_url", http.StatusNotFound)
	case code != "":
		http.Error(out, code, http.StatusBadRequest)
	case sent.Replace && w.message(g.message) != nil:
		original := w.message(g.message)
		original.Text, original.Blocks, original.Edits = m.Text, m.Blocks, original.Edits+1
	default:
		m.Channel, m.For = g.channel, g.user
		w.add(m)
	}
}

// putView opens or updates a modal, or publishes App Home.
func (w *Workspace) putView(r *http.Request) (fields, string) {
	var sent struct {
		Trigger string `json:"trigger_id"`
		ViewID  string `json:"view_id"`
		User    string `json:"user_id"`
		View    View
	}
	if err := json.NewDecoder(r.Body).Decode(&sent); err != nil {
		return nil, w.fault("invalid_json", err.Error())
	}
	if problem := checkView(sent.View); problem != "" {
		return nil, w.fault("invalid_arguments", problem)
	}
	v := sent.View
	v.ID = cmp.Or(sent.ViewID, w.id("V"))
	reply := fields{"view": fields{"id": v.ID}}
	if (sent.User != "") != (v.Type == "home") {
		return nil, w.fault("invalid_arguments", "a "+v.Type+" view for "+path.Base(r.URL.Path))
	}
	if sent.User != "" {
		w.homes[sent.User] = v
		return reply, ""
	}
	for user, open := range w.modals {
		if open.ID == sent.ViewID {
			w.modals[user] = v
			return reply, ""
		}
	}
	if g := w.spend(sent.Trigger); g != nil && g.inModal {
		return nil, w.fault("invalid_trigger_id", "views.open from inside a modal, which takes views.update or views.push")
	} else if g != nil {
		w.modals[g.user] = v
		return reply, ""
	} else if sent.ViewID != "" {
		return nil, "not_found"
	}
	return nil, "expired_trigger_id"
}

func (w *Workspace) openConnection(*http.Request) (fields, string) {
	return fields{"url": "ws" + strings.TrimPrefix(w.URL, "http") + "/socket/" + w.grant(grant{uses: 1}, 30*time.Second)}, ""
}
