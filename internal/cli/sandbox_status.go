package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/confine/guard"
	"kilogo/internal/confine/record"
	"kilogo/internal/confine/selfcheck"
	"kilogo/internal/sandbox"
	"kilogo/internal/term"
)

func sandboxStatusCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	cmd := &cobra.Command{
		Use: "status", Short: "Start the project's sandbox, and say what holds on this machine", Args: cobra.NoArgs,
		Example: "  kilogo sandbox status",
		RunE: func(*cobra.Command, []string) error {
			cfg, err := loadConfig(streams, "", flags)
			if err != nil {
				return err
			}
			box := confine.Start(confine.Options{Config: cfg, Direct: true, Notify: streams.warn})
			status, err := box.Status()
			if err := errors.Join(err, box.Close()); err != nil {
				return err
			}
			return printSandboxStatus(streams.Out, cfg, status)
		},
	}
	addConfigFlags(cmd, &flags)
	return cmd
}

func sandboxModeSummary(mode sandbox.Mode) string {
	return fmt.Sprintf("%s: %s", mode, sandbox.Describe(mode).Mechanism)
}

func printSandboxStatus(out io.Writer, cfg *config.Config, status confine.Status) error {
	row := func(label string, values ...string) {
		for _, value := range values {
			fmt.Fprintf(out, "%-10s %s\n", label, term.Line(value))
			label = ""
		}
	}
	row("Mode", sandboxModeSummary(status.Mode))
	if status.Mode == sandbox.Off {
		return nil
	}
	for _, g := range status.Guarantees {
		label, claim := "Holds", string(g.Kind)
		if !g.Holds {
			label = "Does not"
		}
		if g.Note != "" {
			claim += " (" + g.Note + ")"
		}
		row(label, claim)
	}
	row("Workspace", cfg.Root)
	row("Network", string(cfg.Sandbox.Network))
	row("Hosts", cmp.Or(strings.Join(status.Hosts, " "), "none granted"), `"always" answers are kept in `+confine.HostsFile(cfg))
	limit := func(value int, unit string) string {
		if value == 0 {
			return "no limit"
		}
		return fmt.Sprint(value, unit)
	}
	row("Limits", "processes: "+limit(cfg.Sandbox.Limits.Processes, "")+", memory: "+limit(cfg.Sandbox.Limits.MemoryMB, " MiB"))
	row("Writable", status.Writable...)
	row("Caches", status.Cached...)
	row("Protected", status.Protected...)
	row("Hidden", status.Hidden...)
	var readable, etc []string
	for _, path := range status.Readable {
		if name, inEtc := strings.CutPrefix(path, "/etc/"); inEtc {
			etc = append(etc, name)
		} else {
			readable = append(readable, path)
		}
	}
	row("Readable", append(readable, "in /etc: "+strings.Join(etc, " "))...)
	held, err := guard.ListHeld(confine.Store(cfg))
	if len(held) > 0 {
		row("Held", fmt.Sprintf("%d; see kilogo sandbox held", len(held)))
	}
	return err
}

func sandboxCheckCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "check", Short: "Prove the default sandbox on this machine, with dummy files and a loopback listener", Args: cobra.NoArgs,
		Example: "  kilogo sandbox check",
		RunE: func(*cobra.Command, []string) error {
			mode, results, err := selfcheck.Run()
			if err != nil {
				return err
			}
			fmt.Fprintln(streams.Out, "Mode", sandboxModeSummary(mode))
			for _, result := range results {
				fmt.Fprintf(streams.Out, "%-12s %s\n", result.Verdict, result.Claim)
				if result.Verdict == selfcheck.Failed || result.Verdict == selfcheck.Unproven {
					err = errors.New("the sandbox could not be shown to hold; do not leave an agent alone on this machine")
				}
			}
			return err
		},
	}
}

func sandboxLogCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use: "log [SESSION]", Short: "List the hosts, grants and denials of a session, or of the latest that had any", Args: cobra.MaximumNArgs(1),
		Example: "  kilogo sandbox log",
		RunE: func(_ *cobra.Command, sessions []string) error {
			cfg, err := loadConfig(streams, "", config.Flags{})
			if err != nil {
				return err
			}
			if len(sessions) == 0 {
				sessions = record.Sessions(confine.LogDir(cfg))
			}
			if len(sessions) == 0 {
				fmt.Fprintln(streams.Out, "Nothing has been reached, granted or refused in this project.")
				return nil
			}
			entries, err := record.Read(confine.LogDir(cfg), sessions[0])
			if err != nil {
				return err
			}
			fmt.Fprintln(streams.Out, "Session", term.Line(sessions[0]))
			for _, entry := range entries {
				line := fmt.Sprintf("%s  %-8s %s  %s", entry.Time.Local().Format(time.DateTime), entry.Kind, entry.Target, entry.Detail)
				fmt.Fprintln(streams.Out, term.Line(strings.TrimSpace(line)))
			}
			return nil
		},
	}
}
