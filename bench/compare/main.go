//go:build linux

// Command compare measures what kilogo and other coding agents cost, against a model that answers
// at once, and prints the table of docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// entrant is an agent that is installed, and what it has scored.
type entrant struct {
	agent
	program, version string
	results          map[string][]result // by scenario
	failed           map[string]bool
}

type comparison struct {
	entrants    []*entrant
	scenarios   []string
	runs, steps int
	scratch     string
	progress    io.Writer
	failures    []error
}

func main() {
	serveTrial()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out, progress io.Writer) error {
	c, err := parse(args, progress)
	if err != nil {
		return err
	}
	if c.scratch, err = os.MkdirTemp(c.scratch, "kilogo-compare-"); err != nil {
		return err
	}
	defer os.RemoveAll(c.scratch)
	load, _ := os.ReadFile("/proc/loadavg") // only for the reader
	if err := c.measure(ctx, probe, 1); err != nil {
		return err
	}
	for _, scenario := range c.scenarios {
		if err := c.measure(ctx, scenario, c.runs); err != nil {
			return err
		}
	}
	before, _, _ := strings.Cut(string(load), " ")
	fmt.Fprintf(out, "%s\nRuns: %d. Steps: %d. Cores: %d. Load average at the start: %s.\n", c.table(), c.runs, c.steps, runtime.NumCPU(), before)
	return errors.Join(c.failures...)
}

func parse(args []string, progress io.Writer) (*comparison, error) {
	c := &comparison{progress: progress}
	flags := flag.NewFlagSet("compare", flag.ContinueOnError)
	flags.SetOutput(progress)
	flags.IntVar(&c.runs, "runs", 5, "runs of each agent in each scenario")
	flags.IntVar(&c.steps, "steps", 50, "steps of a run")
	flags.StringVar(&c.scratch, "scratch", "/var/tmp", "the `folder` for homes and workspaces; not /tmp, which some sandboxes leave writable")
	chosen := flags.String("scenarios", strings.Join(scenarios(), ","), "what to measure")
	names := flags.String("agents", "", "the agents to measure, such as kilogo,codex (default: all that are installed)")
	modules := flags.String("modules", os.Getenv("RIVALS"), "a node_modules `folder` to search before PATH (default: $RIVALS)")
	var all []string
	programs := map[string]*string{}
	for _, a := range agents() {
		variable := strings.ToUpper(a.name) + "_BIN"
		all, programs[a.name] = append(all, a.name), flags.String(strings.ToLower(a.name), os.Getenv(variable), "the `program` of "+a.name+" (default: $"+variable+")")
	}
	err := flags.Parse(args)
	if err != nil {
		return nil, err
	}
	if c.runs < 1 || c.steps < 2 || flags.NArg() > 0 {
		return nil, errors.New("give only flags, with at least 1 run and 2 steps; -help lists them")
	}
	c.scenarios = strings.Split(*chosen, ",")
	for _, scenario := range c.scenarios {
		if !slices.Contains(scenarios(), scenario) {
			return nil, fmt.Errorf("%q is no scenario; choose from %s", scenario, strings.Join(scenarios(), ", "))
		}
	}
	if *names != "" {
		all = strings.Split(*names, ",")
	}
	for _, name := range all {
		a, err := agentNamed(name)
		if err != nil {
			return nil, err
		}
		switch program, err := a.find(*programs[a.name], *modules); {
		case err == nil:
			c.entrants = append(c.entrants, &entrant{agent: a, program: program, results: map[string][]result{}, failed: map[string]bool{}})
		case *names != "" || *programs[a.name] != "":
			return nil, fmt.Errorf("%s was not found: %w", a.name, err)
		default:
			fmt.Fprintf(progress, "%s is left out: it is not installed\n", a.name)
		}
	}
	c.scratch, err = filepath.Abs(c.scratch)
	return c, err
}

// measure has the agents take turns, so that a change in the machine's speed hits all alike.
func (c *comparison) measure(ctx context.Context, scenario string, runs int) error {
	template := filepath.Join(c.scratch, "template")
	defer os.RemoveAll(template)
	if err := makeRepository(template, scenario, c.steps); err != nil {
		return err
	}
	for round := range runs {
		for _, e := range c.entrants {
			if e.failed[probe] || e.failed[scenario] || scenario == confined && e.confine == nil {
				continue
			}
			fmt.Fprintf(c.progress, "%s %d/%d: %s\n", scenario, round+1, runs, e.name)
			if err := c.attempt(ctx, e, scenario, round, template); err != nil {
				return err
			}
		}
	}
	return nil
}

// attempt returns only the errors that are not the agent's.
func (c *comparison) attempt(ctx context.Context, e *entrant, scenario string, round int, template string) error {
	own := filepath.Join(c.scratch, e.name)
	t := trial{Agent: e.name, Program: e.program, Scenario: scenario, Steps: c.steps, Home: filepath.Join(own, "home"), Workspace: filepath.Join(own, "known")}
	// The start is that in a project which the agent knows. The probe has made it.
	if scenario != start {
		if scenario != probe {
			t.Workspace = filepath.Join(own, fmt.Sprint(scenario, "-", round))
			defer os.RemoveAll(t.Workspace)
		}
		if err := copyRepository(template, t.Workspace); err != nil {
			return err
		}
	}
	if err := flush(c.scratch); err != nil {
		return err
	}
	r, err := t.isolated(ctx)
	switch {
	case err != nil:
		e.failed[scenario], c.failures = true, append(c.failures, fmt.Errorf("%s failed in %s: %w", e.name, scenario, err))
	case scenario == probe:
		e.version = r.Version
	default:
		e.results[scenario] = append(e.results[scenario], r)
	}
	return ctx.Err()
}
