package fleet

// Watching reports whether Snapshot is served from the watch, and so costs no request.
func (s *Site) Watching() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watch != nil
}
