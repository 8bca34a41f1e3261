package fakeslack

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (w *Workspace) beginUpload(r *http.Request) (fields, string) {
	length, _ := strconv.Atoi(r.FormValue("length"))
	if length == 0 {
		return nil, w.fault("missing_argument", "length")
	} else if w.noUploads {
		return nil, "file_uploads_disabled"
	}
	id := w.id("F")
	w.uploads[id] = &File{Name: r.FormValue("filename"), length: length}
	return fields{"file_id": id, "upload_url": fmt.Sprintf("%s/upload/%s", w.URL, id)}, ""
}

func (w *Workspace) serveUpload(out http.ResponseWriter, r *http.Request, id string) {
	var content []byte
	file, _, err := r.FormFile("file")
	if err == nil {
		content, err = io.ReadAll(file)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.uploads[id] == nil || err != nil {
		http.Error(out, "bad upload", http.StatusBadRequest)
		return
	}
	w.uploads[id].Content = content
}

func (w *Workspace) completeUpload(r *http.Request) (fields, string) {
	var files []struct {
		ID string `json:"id"`
	}
	if json.Unmarshal([]byte(r.FormValue("files")), &files) != nil || len(files) != 1 || w.uploads[files[0].ID] == nil {
		return nil, "file_not_found"
	}
	m := Message{Channel: r.FormValue("channel_id"), Thread: r.FormValue("thread_ts"), Text: r.FormValue("initial_comment"), File: w.uploads[files[0].ID]}
	if m.For = w.users[strings.TrimPrefix(m.Channel, "D")].ID; m.For == "" && !slices.Contains(w.channels, m.Channel) {
		return nil, "not_in_channel"
	} else if m.For != "" && m.For == m.Channel {
		return nil, w.fault("invalid_arguments", "a user's ID in place of a channel's")
	} else if len(m.File.Content) != m.File.length {
		return nil, w.fault("file_not_found", "the upload is not of the length announced")
	}
	w.add(m)
	delete(w.uploads, files[0].ID)
	return fields{"files": files}, ""
}
