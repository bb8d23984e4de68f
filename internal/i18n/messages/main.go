// Command messages keeps the catalog in step with the source. Run it from the repository's top.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"kilogo/internal/i18n"
)

const usage = `usage: go run ./internal/i18n/messages COMMAND
  missing CODE   print the messages that a language lacks, each with the file that uses it, as JSON
  merge CODE     add the translations in the JSON object on standard input, and drop unused ones
  vscode FOLDER  write the extension's translations in VS Code's formats`

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 2 {
		return errors.New(usage)
	}
	if args[0] == "vscode" {
		return writeForEditor(".", args[1])
	}
	used, err := extract(".")
	if err != nil {
		return err
	}
	var catalog i18n.Catalog
	path := filepath.Join("internal", "i18n", "catalog", args[1]+".json")
	if err := readJSON(path, &catalog); err != nil {
		return err
	}
	switch args[0] {
	case "missing":
		maps.DeleteFunc(used, func(message, _ string) bool { return catalog.Messages[message] != "" })
		_, err = os.Stdout.Write(encode(used))
		return err
	case "merge":
		if err := json.NewDecoder(os.Stdin).Decode(&catalog.Messages); err != nil {
			return fmt.Errorf("standard input is not an object of messages and their translations: %w", err)
		}
		maps.DeleteFunc(catalog.Messages, func(message, _ string) bool { return used[message] == "" })
		if err := checkAll(catalog.Messages); err != nil {
			return fmt.Errorf("nothing was merged:\n%w", err)
		}
		return os.WriteFile(path, encode(catalog), 0o644)
	}
	return errors.New(usage)
}

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	return nil
}

func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // maps and structs of strings always encode
	return out.Bytes()
}
