// Command docs writes the pages that come from the code. With -check it only reports those that are stale.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"

	"kilogo/internal/cli"
	"kilogo/internal/config"
	"kilogo/packaging/manual"
)

func main() {
	check := flag.Bool("check", false, "change nothing, and fail if a page is stale")
	flag.Parse()
	if err := run(*check); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(check bool) error {
	schema, err := config.Schema()
	if err != nil {
		return err
	}
	keys, err := config.Keys()
	if err != nil {
		return err
	}
	settings, err := manual.Settings(keys)
	if err != nil {
		return err
	}
	var problems []error
	for _, page := range []struct{ path, text string }{
		{"docs/commands.md", manual.Commands(cli.Commands())},
		{"docs/settings.md", settings},
		{"docs/kilogo.schema.json", string(schema)},
	} {
		if !check {
			problems = append(problems, os.WriteFile(page.path, []byte(page.text), 0o644))
		} else if stored, err := os.ReadFile(page.path); err != nil || string(stored) != page.text {
			problems = append(problems, fmt.Errorf("%s is not what the code gives; run `make docs`", page.path))
		}
	}
	return errors.Join(problems...)
}
