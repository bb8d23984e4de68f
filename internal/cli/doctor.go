package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/browser"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/formatter"
	"kilogo/internal/lsp"
	"kilogo/internal/programs"
	"kilogo/internal/provider"
	"kilogo/internal/sandbox"
	"kilogo/internal/secret"
	"kilogo/internal/session"
	"kilogo/internal/term"
)

func doctorCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check the configuration, sandbox, model, data folder and outside programs", Args: cobra.NoArgs,
		Long: "Check the configuration, sandbox, model, data folder and outside programs. It contacts and downloads nothing.\n" +
			"The exit code is 1 if something is broken. A missing program is not: only its feature needs it.",
		Example: "  kilogo doctor",
		RunE: func(*cobra.Command, []string) error {
			d := &doctor{out: streams.Out}
			fmt.Fprintf(d.out, "kilogo %s on %s/%s\n", Version, runtime.GOOS, runtime.GOARCH)
			cfg, err := loader(flags)("")
			if d.configuration(cfg, err); err == nil {
				d.sandbox(cfg)
				d.model(cfg)
			} else if cfg, err = config.Locate(config.Options{Env: os.Environ()}); err != nil {
				return err
			}
			d.data(cfg.Dirs.Data)
			d.outsidePrograms(cfg)
			if d.broken {
				return exitCode(1)
			}
			return nil
		},
	}
	addConfigFlags(cmd, &flags)
	return cmd
}

type verdict string

const (
	fine    verdict = "ok"
	notable verdict = "note"
	missing verdict = "missing"
	broken  verdict = "BROKEN"
)

// doctor prints findings.
type doctor struct {
	out    io.Writer
	masker secret.Masker
	broken bool
}

func (d *doctor) section(title string) { fmt.Fprintf(d.out, "\n%s\n", title) }

func (d *doctor) say(v verdict, format string, args ...any) {
	d.broken = d.broken || v == broken
	for line := range strings.SplitSeq(d.masker.Mask(fmt.Sprintf(format, args...)), "\n") {
		fmt.Fprintf(d.out, "  %-8s %s\n", v, term.Line(line))
		v = ""
	}
}

func (d *doctor) configuration(cfg *config.Config, err error) {
	if d.section("Configuration"); err != nil {
		d.say(broken, "%v\nThe sandbox and the model are not checked until that is mended.", err)
		return
	}
	d.masker.Add(cfg.Secrets()...)
	if len(cfg.Sources()) == 0 {
		d.say(fine, "there is no file, so the defaults hold")
	}
	for _, source := range cfg.Sources() {
		d.say(fine, "%s", source)
	}
	for _, warning := range cfg.Warnings {
		d.say(notable, "%s", warning)
	}
}

func (d *doctor) sandbox(cfg *config.Config) {
	d.section("Sandbox")
	box := confine.Start(confine.Options{Config: cfg, Direct: true})
	status, err := box.Status()
	switch err := errors.Join(err, box.Close()); {
	case err != nil:
		d.say(broken, "%v", err)
	case status.Mode == sandbox.Off:
		d.say(notable, "%s", sandboxModeSummary(status.Mode))
	default:
		d.say(fine, "%s", sandboxModeSummary(status.Mode))
		for _, g := range status.Guarantees {
			if !g.Holds {
				d.say(notable, "not ensured: %s (%s)", g.Kind, g.Note)
			}
		}
	}
}

func (d *doctor) model(cfg *config.Config) {
	d.section("Model")
	registry := provider.NewRegistry(cfg, provider.Hooks{Secret: d.masker.Add, Notice: func(message string) { d.say(notable, "%s", message) }})
	d.masker.Add(registry.Secrets()...)
	connections, err := registry.Connections()
	if err != nil {
		d.say(broken, "%v", err)
		return
	}
	for _, each := range connections {
		v, caveat := fine, ""
		if variable := cfg.UnsetKeyVariable(each.Provider); variable != "" {
			v, caveat = notable, ", but its apiKey refers to the variable "+variable+", which is not set"
		}
		d.say(v, "%s is set up, through %s%s", each.Provider, each.Through, caveat)
	}
	id, _, _ := strings.Cut(cfg.Model, "/")
	switch {
	case slices.ContainsFunc(connections, func(c provider.Connection) bool { return c.Provider == id }):
		d.say(fine, "the model is %s", cfg.Model)
	case id != "":
		d.say(notable, "the model is %s, but no credential for %s was found; unless it is a local server or a cloud account, run `kilogo auth login`", cfg.Model, id)
	case len(connections) == 0:
		d.say(notable, "no provider is set up; run `kilogo auth login`, or start a local server")
	}
}

func (d *doctor) data(dir string) {
	d.section("Data")
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		d.say(fine, "%s will be created on first use", dir)
		return
	}
	if err == nil {
		err = checkData(dir)
	}
	if err != nil {
		d.say(broken, "%v", err)
		return
	}
	d.say(fine, "%s can be written, and its database of sessions is sound", dir)
	if runtime.GOOS != "windows" && info.Mode()&0o077 != 0 {
		d.say(notable, "other users can enter it; chmod 700 keeps them out")
	}
}

func checkData(dir string) error {
	trial, err := os.CreateTemp(dir, ".doctor-")
	if err == nil {
		_, err = trial.WriteString("a full disk refuses this")
		err = errors.Join(err, trial.Close(), os.Remove(trial.Name()))
	}
	if err != nil {
		return fmt.Errorf("the data folder cannot be written (KILOGO_DATA_DIR moves it): %w", err)
	}
	store, err := session.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(store.Check(), store.Close())
}

func (d *doctor) outsidePrograms(cfg *config.Config) {
	list := func(title, setting string, off bool, all []programs.Program, finder programs.Outside) {
		if off {
			title += fmt.Sprintf(` (off; "%s": true switches them on)`, setting)
		}
		d.section(title)
		for _, each := range all {
			if path, err := finder.Find(each); err == nil {
				d.say(fine, "%s, for %s: %s", each.Name, each.For, path)
			} else if how := each.Install.Here(); how != "" {
				d.say(missing, "%s, for %s: %s", each.Name, each.For, how)
			} else {
				d.say(missing, "%s, for %s", each.Name, each.For)
			}
		}
	}
	list("Programs", "", false, []programs.Program{programs.Git(), browser.Program(cfg), programs.PDFToText(), programs.FFmpeg(), programs.Voice(), programs.Clipboard()}, cfg.Outside())
	anywhere := programs.Outside{Getenv: cfg.Getenv} // the others run in the sandbox, and may be the project's
	servers, faults := lsp.Programs(cfg.LSP, cfg.Root)
	list("Language servers", "lsp", cfg.LSP == nil, servers, anywhere)
	for _, fault := range faults {
		d.say(notable, "%v", fault)
	}
	list("Formatters", "formatter", cfg.Formatter == nil, formatter.Set{Settings: cfg.Formatter, Root: cfg.Root}.Programs(), anywhere)
}
