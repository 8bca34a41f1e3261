package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

// bbolt admits one process, so terminal verbs reach a running bot over a socket in
// the data directory. Whoever can open that could open the database too.
const socketName = "admin.sock"

// The outcome comes in trailers, after output that may be long.
const trailerStatus, trailerError = "Sluice-Status", "Sluice-Error"

// Command is a terminal verb and how to print its reply.
type Command struct {
	Call   commands.Call
	Output commands.Output
}

// Do runs the command on the data in dir, through the bot if one is running there.
// It returns the exit status.
func (c Command) Do(ctx context.Context, dir string, out io.Writer) (int, error) {
	if bot, err := new(net.Dialer).DialContext(ctx, "unix", filepath.Join(dir, socketName)); err == nil {
		defer func() { _ = bot.Close() }()
		return c.send(ctx, bot, out)
	}
	db, err := store.Open(dir)
	if errors.Is(err, store.ErrLocked) {
		return 0, fmt.Errorf("the database in %s is locked by a process that does not answer; try again when that has started or ended", dir)
	} else if err != nil {
		return 0, err
	}
	defer db.Close()
	return c.run(ctx, &commands.Service{Env: runbooks.Env{Store: db, Log: slog.New(slog.DiscardHandler)}}, out)
}

func (c Command) run(ctx context.Context, service *commands.Service, out io.Writer) (int, error) {
	c.Call.From = commands.Terminal
	reply, err := service.Do(ctx, c.Call)
	if err != nil {
		return 0, err
	}
	return reply.Status, c.Output.Print(out, reply)
}

func (c Command) send(ctx context.Context, bot net.Conn, out io.Writer) (int, error) {
	body, err := json.Marshal(c)
	if err != nil {
		return 0, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://sluice/", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return bot, nil }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, fmt.Errorf("the bot did not answer; see whether the command took effect before you repeat it: %w", err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(out, response.Body); err != nil {
		return 0, err
	}
	if failure, err := strconv.Unquote(response.Trailer.Get(trailerError)); err == nil {
		return 0, errors.New(failure)
	}
	return strconv.Atoi(response.Trailer.Get(trailerStatus))
}

func serveAdmin(ctx context.Context, dir string, service *commands.Service) error {
	path := filepath.Join(dir, socketName)
	_ = os.Remove(path) // Left by a crash: we hold the database's lock, so nobody is using it.
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", path)
	if err == nil {
		err = os.Chmod(path, 0o600)
	}
	if err != nil {
		return fmt.Errorf("open the admin socket (its path must be under 100 characters): %w", err)
	}
	return serveHTTP(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Trailer", trailerStatus+", "+trailerError)
		w.WriteHeader(http.StatusOK)
		var c Command
		status, err := 0, json.NewDecoder(http.MaxBytesReader(w, r.Body, 1<<16)).Decode(&c)
		if err == nil {
			status, err = c.run(r.Context(), service, w)
		}
		if w.Header().Set(trailerStatus, strconv.Itoa(status)); err != nil {
			w.Header().Set(trailerError, strconv.QuoteToASCII(err.Error()))
		}
	}))
}

// serveHTTP serves until ctx ends.
func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 5 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
