package sandbox

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"
)

// Server is a stand-in on a loopback port, with a way to make it misbehave.
type Server struct {
	*httptest.Server
	fault atomic.Pointer[Fault]
}

// Fault sees each request first. It may answer it, pass it on to next, or both.
type Fault func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Down is the fault of a service that is unavailable.
func Down(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	http.Error(w, "unavailable", http.StatusServiceUnavailable)
}

// Serve starts a server.
func Serve(handler http.Handler) *Server {
	s := &Server{}
	s.Break(nil)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if fault := *s.fault.Load(); fault != nil {
			fault(w, r, handler)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	return s
}

// Break puts a fault in front of the stand-in. Nil mends it.
func (s *Server) Break(fault Fault) { s.fault.Store(&fault) }

// Close stops the server without waiting for watches to end by themselves.
func (s *Server) Close() {
	s.CloseClientConnections()
	s.Server.Close()
}

// Loopback returns a transport that can reach this machine and nothing else.
func Loopback() *http.Transport {
	return &http.Transport{MaxIdleConnsPerHost: 64, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		if to, err := netip.ParseAddrPort(address); err != nil || !to.Addr().IsLoopback() {
			return nil, fmt.Errorf("the sandbox does not dial %s, which is not a loopback address", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
}
