package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/auth"
	"kilogo/internal/config"
	"kilogo/internal/provider"
)

type loginOptions struct{ provider, method, resource, profile string }

func loginCommand(streams Streams) *cobra.Command {
	var options loginOptions
	cmd := &cobra.Command{
		Use:     "login [provider]",
		Example: "  kilogo auth login anthropic\n  kilogo auth login openai --method browser",
		Short:   "Store a key, from a prompt or standard input, or sign in to an account",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && options.provider != "" {
				return advice("give only the provider: a key on the command line is seen by other users and kept in the shell's history; type it at the prompt, or pipe it in")
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			options.provider = cmp.Or(options.provider, strings.Join(args, ""))
			return login(streams, options)
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&options.provider, "provider", "p", "", "the provider's `ID`")
	flags.StringVarP(&options.method, "method", "m", "", "key, browser or device")
	flags.StringVar(&options.resource, "resource", "", "the Azure resource's `NAME`")
	flags.StringVar(&options.profile, "profile", "", "store it for profile `NAME`, which is created if need be")
	return cmd
}

func login(streams Streams, options loginOptions) error {
	method, err := parseMethod(options.method)
	if err != nil {
		return err
	}
	if strings.Contains(options.provider, "://") {
		return errors.New("signing in by URL is not supported; define the server under the provider setting, and sign in to its id")
	}
	cfg, newCredentials, err := loadForLogin(streams, options.profile)
	if err != nil {
		return err
	}
	return withRegistry(streams, cfg, func(ctx context.Context, registry *provider.Registry) error {
		dialog := loginDialog{ctx, streams}
		id := options.provider
		if id == "" {
			if id, err = dialog.chooseProvider(registry.Providers()); err != nil {
				return err
			}
		}
		place, err := registry.SignIn(ctx, provider.SignIn{Provider: id, Method: method, Resource: options.resource}, dialog)
		if err != nil {
			return err
		}
		if place == auth.File {
			place += ", which only you can read"
		}
		printLine(streams, "Stored the credential for %s in %s.", id, place)
		if newCredentials {
			if _, err := config.Set(cfg.Dirs, []string{"profiles", cfg.Profile, "auth_profile"}, cfg.AuthProfile); err != nil {
				return err
			}
		}
		if id == "kilo" {
			if err := selectOrganization(ctx, streams, registry, ""); err != nil {
				return err
			}
		}
		return adoptModel(ctx, streams, cfg, registry, id)
	})
}

// parseMethod also takes Kilo's labels, such as "ChatGPT Pro/Plus (headless)".
func parseMethod(label string) (provider.Method, error) {
	switch lower := strings.ToLower(label); {
	case label == "":
		return "", nil
	case strings.Contains(lower, "device"), strings.Contains(lower, "headless"):
		return provider.Device, nil
	case strings.Contains(lower, "browser"):
		return provider.Browser, nil
	case strings.Contains(lower, "key"), lower == "api":
		return provider.Key, nil
	}
	return "", fmt.Errorf("there is no method %q; use key, browser or device", label)
}

// loadForLogin gives a profile that is named credentials of its own, so that signing in to it does
// not replace those that other profiles share.
func loadForLogin(streams Streams, profile string) (cfg *config.Config, newCredentials bool, err error) {
	if cfg, err = loadConfig(streams, "", config.Flags{}); err != nil || profile == "" {
		return cfg, false, err
	}
	if _, exists := cfg.Profiles[profile]; exists {
		if cfg, err = config.Load(config.Options{Env: cfg.Env, Flags: config.Flags{Profile: profile}}); err != nil {
			return nil, false, err
		}
	}
	own := cfg.Profiles[profile].AuthProfile
	changed := *cfg
	changed.Profile, changed.AuthProfile = profile, cmp.Or(own, profile)
	return &changed, own == "", nil
}

// adoptModel makes the provider's default the user's model, unless the user has chosen one.
func adoptModel(ctx context.Context, streams Streams, cfg *config.Config, registry *provider.Registry, id string) error {
	current, keys, run := cfg.Model, []string{"model"}, "kilogo run"
	if cfg.Profile != "" {
		current, keys = cfg.Profiles[cfg.Profile].Model, []string{"profiles", cfg.Profile, "model"}
		run += " --profile " + cfg.Profile
		if strings.HasPrefix(cfg.Model, id+"/") {
			current = cmp.Or(current, cfg.Model)
		}
	}
	if strings.HasPrefix(current, id+"/") {
		printLine(streams, "`%s` uses %s.", run, current)
		return nil
	}
	switch model, err := registry.DefaultModel(ctx, id); {
	case err != nil:
		printLine(streams, "%v.", err)
	case current != "":
		printLine(streams, "`%s` still uses %s; to change that, run `kilogo config set %s %s`.", run, current, strings.Join(keys, "."), model)
	default:
		file, err := config.Set(cfg.Dirs, keys, model)
		if err != nil {
			return err
		}
		printLine(streams, "`%s` now uses %s, as set in %s.", run, model, file)
	}
	return nil
}
