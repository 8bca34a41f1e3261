package fakeslack

import (
	"encoding/json"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	ackDeadline = 3 * time.Second
	// maxAck is the size from which Slack drops an acknowledgement without a word.
	maxAck = 20_480
)

// ErrDisconnected means that the bot has no socket, so what was sent is lost.
var ErrDisconnected = errors.New("dispatch_failed: the bot is not connected")

// socket is the bot's Socket Mode connection.
type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
	acks    sync.Map // envelope ID → chan json.RawMessage
}

func (s *socket) write(frame fields) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.conn.WriteJSON(frame)
}

func (w *Workspace) serveSocket(out http.ResponseWriter, r *http.Request, ticket string) {
	w.mu.Lock()
	g := w.spend(ticket)
	w.mu.Unlock()
	if g == nil {
		http.Error(out, "bad ticket", http.StatusForbidden)
		return
	}
	// slack-go claims to come from api.slack.com.
	conn, err := (&websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}).Upgrade(out, r, nil)
	if err != nil {
		return
	}
	defer conn.Close()
	s := &socket{conn: conn}
	_ = s.write(fields{"type": "hello", "num_connections": 1}) // A dead connection fails the read below.
	w.swapSocket(nil, s)
	defer w.swapSocket(s, nil)
	go func() {
		for conn.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Second)) == nil {
			time.Sleep(5 * time.Second)
		}
	}()
	for {
		_, frame, err := conn.ReadMessage()
		if err != nil {
			return
		}
		var ack struct {
			ID      string `json:"envelope_id"`
			Payload json.RawMessage
		}
		if json.Unmarshal(frame, &ack) != nil || len(frame) >= maxAck {
			continue
		}
		if waiting, ok := s.acks.LoadAndDelete(ack.ID); ok {
			waiting.(chan json.RawMessage) <- ack.Payload
		}
	}
}

// swapSocket sets the socket, unless old is given and has already been replaced.
func (w *Workspace) swapSocket(old, next *socket) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old == nil || w.socket == old {
		w.socket = next
	}
}

// Connected reports whether the bot has a socket.
func (w *Workspace) Connected() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.socket != nil
}

// Disconnect drops the bot's socket, as Slack does every few hours.
func (w *Workspace) Disconnect() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.socket != nil {
		_ = w.socket.write(fields{"type": "disconnect", "reason": "refresh_requested"})
		_ = w.socket.conn.Close()
		w.socket = nil
	}
}

// send delivers an envelope, whose payload is built under the lock, and returns the
// payload of its acknowledgement.
func (w *Workspace) send(kind string, payload func() fields) (json.RawMessage, error) {
	w.mu.Lock()
	s, id, body := w.socket, w.id("envelope"), payload()
	w.mu.Unlock()
	if s == nil {
		return nil, ErrDisconnected
	}
	acked := make(chan json.RawMessage, 1)
	s.acks.Store(id, acked)
	if s.write(fields{"envelope_id": id, "type": kind, "payload": body, "accepts_response_payload": kind != "events_api"}) != nil {
		return nil, ErrDisconnected
	}
	select {
	case reply := <-acked:
		return reply, nil
	case <-time.After(ackDeadline):
		return nil, errors.New("operation_timeout: no acknowledgement within 3 s")
	}
}
