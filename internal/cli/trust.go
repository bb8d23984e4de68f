package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"kilogo/internal/config"
	"kilogo/internal/term"
)

func trustCommand(streams Streams) *cobra.Command {
	var yes, revoke bool
	cmd := &cobra.Command{
		Use:     "trust [DIR]",
		Example: "  kilogo trust\n  kilogo trust --revoke",
		Short:   "Review a project's configuration, and let it run programs, choose providers and loosen permissions",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			opts := config.Options{Dir: strings.Join(args, ""), Env: os.Environ()}
			if revoke {
				return revokeTrust(streams, opts)
			}
			return grantTrust(streams, opts, yes)
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without asking")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "withdraw the approval")
	cmd.MarkFlagsMutuallyExclusive("yes", "revoke")
	return cmd
}

func revokeTrust(streams Streams, opts config.Options) error {
	revoked, err := config.Revoke(opts)
	switch {
	case revoked:
		fmt.Fprintln(streams.Out, "This project is no longer trusted.")
	case err == nil:
		fmt.Fprintln(streams.Out, "This project was not trusted.")
	}
	return err
}

func grantTrust(streams Streams, opts config.Options, yes bool) error {
	cfg, err := config.Load(opts)
	if err != nil {
		return err
	}
	review, err := cfg.Review()
	if err != nil {
		return err
	}
	if len(review.Files) == 0 {
		fmt.Fprintln(streams.Out, "This project has no configuration, so there is nothing to trust.")
		return nil
	}
	printReview(streams.Out, review)
	switch {
	case review.Trusted:
		fmt.Fprintln(streams.Out, "You have approved this already. To withdraw that: kilogo trust --revoke")
		return nil
	case yes:
	case !isTerminal(streams.In):
		return errors.New("nothing was approved: there is no terminal to ask on; pass --yes to approve the above")
	default:
		fmt.Fprint(streams.Err, "Trust this configuration? [y/N] ")
		answer, _ := bufio.NewReader(streams.In).ReadString('\n') // no answer is a no
		if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
			return errors.New("nothing was approved")
		}
	}
	if err := review.Approve(); err != nil {
		return err
	}
	fmt.Fprintln(streams.Out, "Trusted, until one of these files changes.")
	return nil
}

func printReview(out io.Writer, review *config.Review) {
	fmt.Fprintln(out, "The project's configuration:")
	for _, file := range review.Files {
		fmt.Fprintln(out, " ", term.Line(file))
	}
	if len(review.Settings) == 0 {
		fmt.Fprintln(out, "\nNone of its settings needs trust.")
	} else {
		fmt.Fprintln(out, "\nWith trust, these settings count as your own:")
		printEntries(out, "  ", review.Settings)
	}
	if len(review.Reads) > 0 {
		fmt.Fprintln(out, "\nThey read:")
		printEntries(out, "  ", review.Reads)
	}
	fmt.Fprintln(out, "\nTrust never lets a project widen the sandbox.")
}
