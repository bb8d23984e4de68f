package confine

import (
	"maps"
	"slices"

	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// Status is what holds in a running sandbox.
type Status struct {
	Mode sandbox.Mode
	sandbox.Report
	Hosts []string
	// These are real paths, sorted.
	Writable, Readable, Cached, Protected, Hidden []string
}

// Status describes the sandbox.
func (s *Sandbox) Status() (Status, error) {
	if err := s.Ready(); err != nil {
		return Status{}, err
	}
	status := Status{Mode: s.mode, Report: s.report}
	if s.guard == nil {
		return status, nil
	}
	for _, host := range s.allowed {
		status.Hosts = append(status.Hosts, host.String())
	}
	status.Protected = s.guard.Protected()
	own := subtree.Real(s.scratch.dir)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(s.rules)) {
		inWritable := subtree.Set(status.Writable).Has(path)
		switch access := s.rules[path]; {
		case subtree.Has(own, path):
		case access == sandbox.Hide:
			status.Hidden = append(status.Hidden, path)
		case access == sandbox.Cache:
			status.Cached = append(status.Cached, path)
		case access == sandbox.Write && !inWritable:
			status.Writable = append(status.Writable, path)
		case access == sandbox.Read && inWritable:
			status.Protected = append(status.Protected, path)
		case access == sandbox.Read && !subtree.Set(status.Readable).Has(path):
			status.Readable = append(status.Readable, path)
		}
	}
	slices.Sort(status.Protected)
	status.Protected = slices.Compact(status.Protected)
	return status, nil
}
