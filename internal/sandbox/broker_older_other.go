//go:build linux && !amd64

package sandbox

// Newer architectures have only the calls that end in "at".

func olderOpenCalls() []openCall      { return nil }
func olderAttributeCalls() []pathCall { return nil }
func olderNameCalls() []pathCall      { return nil }
