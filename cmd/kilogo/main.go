// Command kilogo is an AI coding agent that works inside a kernel sandbox.
package main

import (
	"os"

	"kilogo/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
