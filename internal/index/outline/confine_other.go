//go:build !linux

package outline

// confineWorker does nothing here: only the time that the worker takes is bounded.
func confineWorker() error { return nil }
