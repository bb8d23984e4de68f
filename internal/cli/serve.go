package cli

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/manager"
	"kilogo/internal/migrate"
	"kilogo/internal/secret"
	"kilogo/internal/server"
	"kilogo/internal/server/hub"
	"kilogo/internal/server/protocol"
	"kilogo/internal/unsaved"
	"kilogo/internal/webapp"
)

type serveOptions struct {
	flags config.Flags
	place
	dir            string
	origins, names []string
	mdns           bool
	endWithStdin   bool

	// ready is called once the server listens.
	ready func(s *server.Server, address string)
}

func serveCommand(streams Streams) *cobra.Command {
	options := serveOptions{place: place{preferredPort: kiloPort}}
	var describe bool
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the HTTP API, for scripts, editors and `kilogo attach`", Args: cobra.NoArgs,
		Example: "  KILO_SERVER_PASSWORD=... kilogo serve --port 4096\n  kilogo serve --socket ~/.kilogo.sock",
		RunE: func(*cobra.Command, []string) error {
			if describe {
				return printIndented(streams.Out, server.OpenAPI(Version))
			}
			if options.endWithStdin {
				options.preferredPort = 0 // that one is for a server that the user starts
			}
			// Kilo's SDK waits for these words.
			options.ready = func(_ *server.Server, address string) { fmt.Fprintln(streams.Out, "kilo server listening on", address) }
			return serve(streams, options)
		},
	}
	addConfigFlags(cmd, &options.flags)
	options.bind(cmd.Flags())
	cmd.Flags().StringVar(&options.socket, "socket", "", "listen on a Unix socket at `PATH` that only you can use")
	cmd.Flags().BoolVar(&options.endWithStdin, "end-with-stdin", false, "stop when standard input closes, as it does when the program that started the server dies")
	cmd.Flags().BoolVar(&describe, "openapi", false, "print the API's OpenAPI document, and exit")
	cmd.MarkFlagsMutuallyExclusive("socket", "port")
	cmd.MarkFlagsMutuallyExclusive("socket", "hostname")
	return cmd
}

func (o *serveOptions) bind(set *pflag.FlagSet) {
	set.Uint16Var(&o.port, "port", 0, "listen on this `port` (default: a free one)")
	set.StringVar(&o.hostname, "hostname", "127.0.0.1", "listen on this `address`")
	set.StringSliceVar(&o.names, "name", nil, "also answer to this host `name`, as behind a proxy (repeatable)")
	set.StringSliceVar(&o.origins, "cors", nil, "let pages of this `origin` use the API (repeatable)")
	set.StringVar(&o.dir, "dir", "", "the `folder` to use where a client names none")

	kilo := pflag.NewFlagSet("", pflag.ContinueOnError)
	kilo.BoolVar(&o.mdns, "mdns", false, "")
	kilo.String("mdns-domain", "", "")
	kilo.VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	set.AddFlagSet(kilo)
}

func (o *serveOptions) check(streams Streams) error {
	if o.mdns {
		streams.warn("--mdns does nothing: kilogo does not announce itself. Use --hostname to listen beyond this machine")
	}
	for i, origin := range o.origins {
		o.origins[i] = strings.ToLower(strings.TrimSuffix(origin, "/"))
		if parsed, err := url.Parse(o.origins[i]); err != nil || parsed.Host == "" || parsed.Path != "" || strings.Contains(origin, "*") {
			return fmt.Errorf("--cors %q is no origin; name each one in full, as in https://app.example.org", origin)
		}
	}
	return nil
}

func serve(streams Streams, options serveOptions) error {
	if err := options.check(streams); err != nil {
		return err
	}
	account := accountOf("", "")
	// No command is to inherit it, whatever sandbox.env lets through.
	if err := os.Unsetenv(passwordVariable); err != nil {
		return err
	}
	cfg, err := loadConfig(streams, options.dir, options.flags)
	if err != nil {
		return err
	}
	ctx, stop := untilInterrupted()
	defer stop()
	outliveBrokenPipes()
	if options.endWithStdin {
		go func() {
			_, _ = io.Copy(io.Discard, streams.In)
			stop()
		}()
	}
	listener, address, err := options.listen(streams)
	if err != nil {
		return err
	}
	defer listener.Close()
	if account.password == "" {
		forget, err := account.generate(streams, cfg.Dirs, address)
		if err != nil {
			return err
		}
		defer forget()
	}
	masker := &secret.Masker{}
	masker.Add(account.password)
	load := loader(options.flags)
	folders := hub.New(hub.Options{Directory: cfg.Dir, Mask: masker.Mask, Load: func(dir string) (api.Folder, error) {
		reload := func() (*config.Config, error) { return load(dir) }
		cfg, err := reload()
		if err != nil {
			return nil, err
		}
		return engine.New(engine.Options{Config: cfg, Reload: reload, Version: Version, Attended: true, Masker: masker})
	}})
	jobs := &lazyManager{folders: folders, options: manager.Options{Config: cfg, Load: load}}
	served := server.New(server.Options{
		Hub: folders, Manager: jobs.get, Pages: http.HandlerFunc(webapp.Serve), Version: Version, SettingsSchema: config.Schema,
		HoldUnsaved: unsaved.In(cfg.Dirs.Data).Hold, KiloSources: func() []string { return migrate.Sources(cfg) },
		Username: account.username, Password: account.password, Origins: options.origins,
		Names: slices.Concat(options.names, []string{options.hostname}),
	})
	options.ready(served, address)
	return served.Serve(ctx, listener, func() error { return errors.Join(jobs.close(), folders.Close()) })
}

// lazyManager starts the Agent Manager when it is first wanted, since the folder need not be a repository.
type lazyManager struct {
	folders *hub.Hub
	options manager.Options

	mu      sync.Mutex
	started *manager.Manager
}

func (l *lazyManager) get() (api.Manager, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started != nil {
		return l.started, nil
	}
	l.options.Bench = func(dir string) (api.Workbench, func(), error) {
		f, err := l.folders.Folder(dir)
		if err != nil {
			return nil, nil, err
		}
		return f.Folder, f.Done, nil
	}
	started, err := manager.New(l.options)
	if err != nil {
		return nil, err
	}
	started.Watch(func(job api.Job) { l.folders.Publish("", protocol.JobChanged, job) })
	l.started = started
	return started, nil
}

func (l *lazyManager) close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.started == nil {
		return nil
	}
	return l.started.Close()
}
