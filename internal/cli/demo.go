package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/demo"
	"kilogo/internal/engine"
	"kilogo/internal/headless"
)

func demoCommand(streams Streams) *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Watch a scripted model fix a temporary project, with no key and no network",
		Example: "  kilogo demo",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return runDemo(streams) },
	}
}

func runDemo(streams Streams) error {
	stage, err := demo.Start()
	if err != nil {
		return fmt.Errorf("cannot set up the demo: %w", err)
	}
	defer stage.Close()
	fmt.Fprintf(streams.Out, "The model in this demo is scripted. The tools and the sandbox are real.\n\n$ kilogo run %q\n\n", demo.Task)
	printer := &headless.Printer{Out: streams.Out, Err: streams.Out}
	if err := drive(engine.Options{Config: stage.Config}, printer, headless.Options{Prompt: api.Prompt{Text: demo.Task}}); err != nil {
		return err
	}
	if err := stage.Verify(); err != nil {
		return err
	}
	fmt.Fprintln(streams.Out, "\nChecked from outside: notes.txt is unchanged. To use a real model: kilogo auth login")
	return nil
}
