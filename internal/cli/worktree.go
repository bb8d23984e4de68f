package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/manager"
	"kilogo/internal/term"
	"kilogo/internal/worktree"
)

func worktreeCommand(streams Streams) *cobra.Command {
	var flags config.Flags
	var force bool
	command := func(use, short, example string, work func(context.Context, *manager.Manager, string) error) *cobra.Command {
		cmd := &cobra.Command{
			Use: use, Short: short, Example: "  kilogo worktree " + example, Args: cobra.ExactArgs(strings.Count(use, "NAME")),
			RunE: func(_ *cobra.Command, args []string) error {
				cfg, err := loadConfig(streams, "", flags)
				if err != nil {
					return err
				}
				jobs, err := manager.New(manager.Options{Config: cfg, Load: loader(flags)})
				if err != nil {
					return err
				}
				ctx, stop := untilInterrupted()
				defer stop()
				return work(ctx, jobs, strings.Join(args, ""))
			},
		}
		addConfigFlags(cmd, &flags)
		return cmd
	}
	create := command("create NAME", "Make a worktree on a new branch, run the setup script, and print its folder", "create login-page",
		func(ctx context.Context, jobs *manager.Manager, name string) error {
			dir, err := createWorktree(ctx, streams, jobs.Config, flags, name)
			if err == nil {
				printLine(streams, "%s", dir)
			}
			return err
		})
	list := command("list", "Show the worktrees", "list",
		func(_ context.Context, jobs *manager.Manager, _ string) error { return listWorktrees(streams, jobs) })
	diff := command("diff NAME", "Show what a worktree has changed, committed or not", "diff login-page",
		func(ctx context.Context, jobs *manager.Manager, name string) error {
			changes, err := jobs.Changes(ctx, name)
			for _, change := range changes {
				if isTerminal(streams.Out) {
					change.Patch = term.Text(change.Patch)
				}
				fmt.Fprint(streams.Out, change.Patch)
			}
			return err
		})
	merge := command("merge NAME", "Bring a worktree's changes into this checkout's branch", "merge login-page",
		func(ctx context.Context, jobs *manager.Manager, name string) error {
			conflicts, err := jobs.Merge(ctx, name)
			if len(conflicts) > 0 {
				return fmt.Errorf("your checkout is unchanged, because these files are in conflict: %s. Resolve them in the worktree, as with "+
					"`kilogo run --worktree %s \"resolve the conflicts and stage them\"`, and merge again", strings.Join(conflicts, ", "), name)
			}
			if err == nil {
				printLine(streams, "Merged. `kilogo worktree remove %s` removes the worktree.", name)
				if err := checkNothingLeft(ctx, jobs.Config, flags, name); err != nil {
					streams.warn(err.Error())
				}
			}
			return err
		})
	remove := command("remove NAME", "Delete a worktree and its branch", "remove login-page",
		func(ctx context.Context, jobs *manager.Manager, name string) error {
			return jobs.Discard(ctx, name, force)
		})
	remove.Flags().BoolVar(&force, "force", false, "also if it has work that is not merged")
	group := commandGroup("worktree", "Keep agents apart in git worktrees", create, list, diff, merge, remove)
	group.Example = "  kilogo run --worktree login-page \"add a login page\"\n  kilogo worktree merge login-page"
	return group
}

// checkNothingLeft names what a merge has passed over, such as a new .env file.
func checkNothingLeft(ctx context.Context, cfg *config.Config, flags config.Flags, name string) error {
	repo, err := worktree.Open(cfg, loader(flags))
	if err != nil {
		return err
	}
	tree, err := repo.Find(name)
	if err != nil {
		return err
	}
	left, err := repo.Unmerged(ctx, tree)
	if left != "" {
		return fmt.Errorf("left behind in %s: %s", tree.Root, left)
	}
	return err
}

const dirtyCheckout = "a worktree starts from the last commit, so it lacks your uncommitted changes"

func createWorktree(ctx context.Context, streams Streams, cfg *config.Config, flags config.Flags, name string) (dir string, err error) {
	repo, err := worktree.Open(cfg, loader(flags))
	if err != nil {
		return "", err
	}
	tree, err := repo.Create(ctx, name)
	if err != nil {
		return "", err
	}
	if repo.Dirty(ctx) {
		streams.warn(dirtyCheckout)
	}
	return tree.Dir, repo.Prepare(ctx, tree)
}

// enterWorktree returns the folder to work in for --worktree, and makes the worktree if need be.
func enterWorktree(streams Streams, dir string, flags config.Flags, name string) (string, error) {
	if name == "" {
		return dir, nil
	}
	cfg, err := loader(flags)(dir)
	if err != nil {
		return "", err
	}
	repo, err := worktree.Open(cfg, loader(flags))
	if err != nil {
		return "", err
	}
	if tree, missing := repo.Find(name); missing == nil {
		return tree.Dir, nil
	}
	ctx, stop := untilInterrupted()
	defer stop()
	return createWorktree(ctx, streams, cfg, flags, name)
}

func listWorktrees(streams Streams, jobs api.Manager) error {
	all, err := jobs.Jobs()
	if err == nil && len(all) == 0 {
		fmt.Fprintln(streams.Err, "There are no worktrees; `kilogo worktree create NAME` makes one.")
	}
	table := tabwriter.NewWriter(streams.Out, 0, 0, 2, ' ', 0)
	for _, job := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\n", job.Name, job.Branch, term.Line(job.Directory))
	}
	return errors.Join(err, table.Flush())
}
