// Package formatter runs code formatters on the files that the model has edited.
package formatter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/programs"
	"kilogo/internal/workspace"
)

const timeout = 30 * time.Second

// formatter is a built-in one with the user's settings over it, or one of the user's own.
type formatter struct {
	config.Formatter
	name string
	// markers are files of which one must lie above the edited one. A project that does not use the
	// formatter would get its whole file rewritten in another style.
	markers []string
	builtin bool // it need not be installed
}

func builtins() map[string]formatter {
	const web = ".js .jsx .mjs .cjs .ts .tsx .mts .cts .json .jsonc .css"
	all := map[string]formatter{}
	for _, row := range [][4]string{
		{"gofmt", "gofmt -w $FILE", ".go"},
		{"rustfmt", "rustfmt $FILE", ".rs"},
		{"zig", "zig fmt $FILE", ".zig .zon"},
		{"dart", "dart format $FILE", ".dart"},
		{"gleam", "gleam format $FILE", ".gleam"},
		{"terraform", "terraform fmt $FILE", ".tf .tfvars"},
		{"nixfmt", "nixfmt $FILE", ".nix"},
		{"ktlint", "ktlint -F $FILE", ".kt .kts"},
		{"shfmt", "shfmt -w $FILE", ".sh .bash"},
		{"mix", "mix format $FILE", ".ex .exs .heex", ".formatter.exs"},
		{"ruff", "ruff format --no-cache $FILE", ".py .pyi", "ruff.toml .ruff.toml pyproject.toml"},
		{"rubocop", "rubocop --fix-layout $FILE", ".rb .rake .gemspec", ".rubocop.yml"},
		{"ocamlformat", "ocamlformat -i $FILE", ".ml .mli", ".ocamlformat"},
		{"clang-format", "clang-format -i $FILE", ".c .cc .cpp .cxx .h .hh .hpp .hxx", ".clang-format"},
		{"pint", "$MARKER $FILE", ".php", "vendor/bin/pint"},
		{"biome", "$MARKER format --write $FILE", web, "node_modules/.bin/biome"},
		{"prettier", "$MARKER --write $FILE", web + " .scss .less .html .vue .md .mdx .yaml .yml .graphql", "node_modules/.bin/prettier"},
	} {
		settings := config.Formatter{Command: strings.Fields(row[1]), Extensions: strings.Fields(row[2])}
		all[row[0]] = formatter{Formatter: settings, name: row[0], markers: strings.Fields(row[3]), builtin: true}
	}
	return all
}

// Set is the formatters of one turn.
type Set struct {
	Settings map[string]config.Formatter // nil is off
	Root     string
	Run      func(context.Context, workspace.Program) (workspace.Exit, error)
}

func (s Set) all() []formatter {
	all := builtins()
	for name, settings := range s.Settings {
		each := all[name]
		if each.name, each.Environment, each.Disabled = name, settings.Environment, settings.Disabled; len(settings.Command) > 0 {
			each.Command, each.markers, each.builtin = settings.Command, nil, false
		}
		if settings.Extensions != nil {
			each.Extensions = settings.Extensions
		}
		all[name] = each
	}
	return slices.SortedFunc(maps.Values(all), func(a, b formatter) int { return cmp.Compare(a.name, b.name) })
}

// Programs returns what the formatters that are not switched off need installed.
func (s Set) Programs() (needed []programs.Program) {
	for _, each := range s.all() {
		if each.Disabled || len(each.Command) == 0 || len(each.Extensions) == 0 {
			continue
		}
		command := each.Command[0]
		if command == "$MARKER" && len(each.markers) > 0 {
			command = each.markers[0]
		}
		if filepath.Base(command) != command && !filepath.IsAbs(command) {
			command = filepath.Join(s.Root, command)
		}
		needed = append(needed, programs.Program{Name: filepath.Base(command), For: "formatting " + each.Extensions[0] + " files", Commands: []string{command}})
	}
	return needed
}

// Format runs each formatter that is for the file at an absolute path. Its error tells of those that failed.
func (s Set) Format(ctx context.Context, file string) error {
	if _, err := os.Lstat(file); s.Settings == nil || errors.Is(err, os.ErrNotExist) {
		return nil
	}
	var failures []error
	for _, each := range s.all() {
		if each.Disabled || !config.HasExtension(file, each.Extensions) {
			continue
		}
		if err := s.run(ctx, each, file); err != nil && (!each.builtin || !errors.Is(err, exec.ErrNotFound)) {
			failures = append(failures, fmt.Errorf("the formatter %s failed: %w", each.name, err))
		}
	}
	return errors.Join(failures...)
}

func (s Set) run(ctx context.Context, each formatter, file string) error {
	marker := s.nearest(file, each.markers)
	if marker == "" && len(each.markers) > 0 {
		return nil
	}
	if len(each.Command) == 0 {
		return errors.New("it has no command")
	}
	program := workspace.Program{Timeout: timeout}
	for _, word := range each.Command {
		program.Argv = append(program.Argv, strings.NewReplacer("$FILE", file, "$MARKER", marker).Replace(word))
	}
	for name, value := range each.Environment {
		program.Env = append(program.Env, name+"="+value)
	}
	exit, err := s.Run(ctx, program)
	if err == nil && exit.Code != 0 {
		return fmt.Errorf("exit code %d: %s", exit.Code, cmp.Or(exit.Stderr, exit.Stdout))
	}
	return err
}

// nearest returns the first of the markers in the folders from file's up to the workspace's root.
func (s Set) nearest(file string, markers []string) string {
	for dir := filepath.Dir(file); strings.HasPrefix(dir, s.Root) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range markers {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				return filepath.Join(dir, marker)
			}
		}
	}
	return ""
}
