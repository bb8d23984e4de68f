package cli

import (
	"cmp"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/engine"
	"kilogo/internal/term"
)

func commitMessageCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	var request api.CommitRequest
	var model string
	cmd := &cobra.Command{
		Use: "commit-message [PATH...]", Short: "Print a commit message for the staged changes, or else for all",
		Example: "  kilogo commit-message\n  git commit -e -m \"$(kilogo commit-message)\"",
		RunE: func(_ *cobra.Command, paths []string) error {
			cfg, err := loadConfig(streams, "", flags)
			if err != nil {
				return err
			}
			cfg.SmallModel = cmp.Or(model, cfg.SmallModel)
			for _, path := range paths {
				if !filepath.IsAbs(path) {
					path = filepath.Join(cfg.Dir, path)
				}
				request.SelectedFiles = append(request.SelectedFiles, path)
			}
			folder, err := engine.New(engine.Options{Config: cfg, Version: Version})
			if err != nil {
				return err
			}
			defer folder.Close()
			folder.Subscribe(func(event api.Event) {
				if event.Notice != nil {
					fmt.Fprintln(streams.Err, term.Text(event.Notice.Text))
				}
			})
			ctx, stop := untilInterrupted()
			defer stop()
			message, err := folder.CommitMessage(ctx, request)
			if err == nil {
				_, err = fmt.Fprintln(streams.Out, term.Text(message))
			}
			return err
		},
	}
	cmd.Flags().StringVarP(&model, "model", "m", "", "use this `provider/model` (default: small_model, else model)")
	cmd.Flags().StringVar(&request.Language, "language", "", "write in this `language` (default: that of recent commits)")
	cmd.Flags().BoolVar(&flags.NoSandbox, "no-sandbox", false, "run git without the sandbox")
	return cmd
}
