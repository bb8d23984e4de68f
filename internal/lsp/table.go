package lsp

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/programs"
)

const defaultWait = 5 * time.Second

// definition is a built-in server with the user's settings over it, or one of the user's own.
type definition struct {
	config.LanguageServer
	name, install string
	// markers are the files that describe a project to the server.
	markers []string
}

// The names are Kilo's, so that its users' settings keep their meaning.
func builtins() map[string]definition {
	all := map[string]definition{}
	for _, row := range [][5]string{
		{"gopls", "gopls", ".go", "go.work go.mod go.sum", "go install golang.org/x/tools/gopls@latest"},
		{"typescript", "typescript-language-server --stdio", ".ts .tsx .mts .cts .js .jsx .mjs .cjs",
			"package.json tsconfig.json jsconfig.json", "npm install -g typescript-language-server typescript@5"},
		{"pyright", "pyright-langserver --stdio", ".py .pyi", "pyproject.toml pyrightconfig.json setup.py requirements.txt", "npm install -g pyright"},
		{"rust", "rust-analyzer", ".rs", "Cargo.toml Cargo.lock", "rustup component add rust-analyzer"},
		{"clangd", "clangd", ".c .cc .cpp .cxx .h .hh .hpp .hxx", "compile_commands.json compile_flags.txt .clangd"},
		{"jdtls", "jdtls", ".java", "pom.xml build.gradle build.gradle.kts"},
		{"csharp", "csharp-ls", ".cs", "global.json", "dotnet tool install --global csharp-ls"},
		{"ruby-lsp", "rubocop --lsp", ".rb .rake .gemspec .ru", "Gemfile", "gem install rubocop"},
		{"php intelephense", "intelephense --stdio", ".php", "composer.json", "npm install -g intelephense"},
		{"sourcekit-lsp", "sourcekit-lsp", ".swift", "Package.swift"},
		{"dart", "dart language-server", ".dart", "pubspec.yaml"},
		{"zls", "zls", ".zig .zon", "build.zig"},
		{"lua-ls", "lua-language-server", ".lua", ".luarc.json"},
		{"gleam", "gleam lsp", ".gleam", "gleam.toml"},
		{"ocaml-lsp", "ocamllsp", ".ml .mli", "dune-project", "opam install ocaml-lsp-server"},
		{"svelte", "svelteserver --stdio", ".svelte", "package.json", "npm install -g svelte-language-server"},
	} {
		settings := config.LanguageServer{Command: strings.Fields(row[1]), Extensions: strings.Fields(row[2])}
		all[row[0]] = definition{LanguageServer: settings, name: row[0], markers: strings.Fields(row[3]), install: row[4]}
	}
	return all
}

// definitions returns the servers that settings switch on, by name.
func definitions(settings map[string]config.LanguageServer) []definition {
	all := builtins()
	for name, own := range settings {
		each := all[name]
		if len(own.Command) == 0 {
			own.Command = each.Command
		} else {
			each.install = ""
		}
		if own.Extensions == nil {
			own.Extensions = each.Extensions
		}
		each.name, each.LanguageServer = name, own
		all[name] = each
	}
	maps.DeleteFunc(all, func(_ string, each definition) bool { return each.Disabled })
	return slices.SortedFunc(maps.Values(all), func(a, b definition) int { return cmp.Compare(a.name, b.name) })
}

// Programs returns what the servers that settings switch on need installed, and what is wrong with the others.
func Programs(settings map[string]config.LanguageServer, root string) (needed []programs.Program, faults []error) {
	for _, each := range definitions(settings) {
		if err := each.check(); err != nil {
			faults = append(faults, err)
		} else {
			needed = append(needed, each.program(root, root))
		}
	}
	return needed, faults
}

func (d definition) check() error {
	if len(d.Command) == 0 || d.Command[0] == "" || len(d.Extensions) == 0 {
		return fmt.Errorf("the language server %s is not used; set its command and extensions", d.name)
	}
	return nil
}

// program prefers the project's own copy of an npm package, which fits its other packages.
func (d definition) program(workspace, root string) programs.Program {
	name := d.Command[0]
	p := programs.Program{Name: name, For: "checking " + d.Extensions[0] + " files", Commands: []string{name}, Install: programs.Install{Anywhere: d.install}}
	if filepath.Base(name) == name {
		p.Commands = []string{filepath.Join(root, "node_modules", ".bin", name), name}
	} else if !filepath.IsAbs(name) {
		p.Commands = []string{filepath.Join(workspace, name)}
	}
	return p
}

func (d definition) wait() time.Duration {
	return cmp.Or(time.Duration(d.Wait)*time.Millisecond, defaultWait)
}

func (d definition) serves(path string) bool { return config.HasExtension(path, d.Extensions) }

// root returns the outermost folder of the workspace that holds the file and a marker. The nearest
// would start a server for each package of a monorepo.
func (d definition) root(workspace, file string) string {
	root := workspace
	for dir := filepath.Dir(file); len(dir) >= len(workspace) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range d.markers {
			if _, err := os.Lstat(filepath.Join(dir, marker)); err == nil {
				root = dir
			}
		}
	}
	return root
}

// tuning is what a known server needs besides the user's settings.
type tuning struct {
	options map[string]any
	// announces says that the server reports progress for all of its checking.
	announces bool
	env       []string
}

func (d definition) tuning(temp string) (t tuning) {
	t.options = map[string]any{}
	switch strings.TrimSuffix(strings.TrimSuffix(filepath.Base(d.Command[0]), ".exe"), ".cmd") {
	case "gopls":
		// By default it checks other packages a second later, and does not say when it is done.
		t.options, t.announces = map[string]any{"verboseWorkDoneProgress": true, "diagnosticsDelay": "0s"}, true
	case "typescript-language-server":
		// It would download typings, and answer from one file's syntax while the project loads.
		t.options = map[string]any{"disableAutomaticTypingAcquisition": true, "tsserver": map[string]any{"useSyntaxServer": "never"}}
	case "rust-analyzer":
		if temp != "" { // it cannot write to the project
			t.env = []string{"CARGO_TARGET_DIR=" + filepath.Join(temp, "target")}
		}
	}
	maps.Copy(t.options, d.Initialization)
	for name, value := range d.Env {
		t.env = append(t.env, name+"="+value)
	}
	return t
}

// languageID returns the protocol's name for a file's language, which is mostly its extension.
func languageID(path string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	for id, extensions := range map[string]string{
		"typescript": "ts mts cts", "typescriptreact": "tsx", "javascript": "js mjs cjs", "javascriptreact": "jsx",
		"python": "py pyi", "rust": "rs", "cpp": "cc cxx h hh hpp hxx", "csharp": "cs", "ruby": "rb rake gemspec ru",
		"zig": "zon", "ocaml": "ml mli", "kotlin": "kt kts", "shellscript": "sh bash zsh", "elixir": "ex exs",
		"haskell": "hs", "yaml": "yml", "markdown": "md", "terraform": "tf",
	} {
		if slices.Contains(strings.Fields(extensions), extension) {
			return id
		}
	}
	return extension
}
