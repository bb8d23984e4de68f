package server

import (
	"context"

	"kilogo/internal/api"
	"kilogo/internal/server/route"
)

type inJob struct {
	Name string `path:"name"`
}

type mergeResult struct {
	Conflicts []string `json:"conflicts" desc:"If there are any, they wait in the job's worktree, and nothing was merged"`
}

func onManager[In, Out any](s *Server, pattern, id, summary string, handle func(context.Context, api.Manager, In) (Out, error)) {
	route.Add(s.routes, pattern, id, summary, func(ctx context.Context, in In) (out Out, err error) {
		manager, err := s.Manager()
		if err != nil {
			return out, route.Invalid("%v", err)
		}
		return handle(ctx, manager, in)
	})
}

// jobRoutes are the Agent Manager's, for the repository in which the server was started.
func (s *Server) jobRoutes() {
	onManager(s, "GET /kilogo/job", "job.list", "List the Agent Manager's jobs",
		func(_ context.Context, m api.Manager, _ route.None) ([]api.Job, error) { return m.Jobs() })
	onManager(s, "POST /kilogo/job", "job.start", "Make a worktree, and queue a prompt for it",
		func(_ context.Context, m api.Manager, in struct{ Body api.JobRequest }) (api.Job, error) {
			return m.Start(in.Body)
		})
	type sequel struct {
		inJob
		Body struct {
			Text string `json:"text,omitempty" desc:"With none, a prompt that never ran is repeated, or conflicts are resolved"`
		}
	}
	onManager(s, "POST /kilogo/job/{name}/continue", "job.continue", "Queue another prompt for a job",
		func(_ context.Context, m api.Manager, in sequel) (bool, error) {
			return done(m.Continue(in.Name, in.Body.Text))
		})
	onManager(s, "POST /kilogo/job/{name}/stop", "job.stop", "End a job's turn, or take it out of the queue",
		func(_ context.Context, m api.Manager, in inJob) (bool, error) {
			m.Stop(in.Name)
			return true, nil
		})
	onManager(s, "GET /kilogo/job/{name}/diff", "job.diff", "Get what a job has changed",
		func(ctx context.Context, m api.Manager, in inJob) ([]api.FileDiff, error) {
			return m.Changes(ctx, in.Name)
		})
	// A client that hangs up must not leave git halfway.
	onManager(s, "POST /kilogo/job/{name}/merge", "job.merge", "Bring a job's changes into the main checkout",
		func(ctx context.Context, m api.Manager, in inJob) (mergeResult, error) {
			conflicts, err := m.Merge(context.WithoutCancel(ctx), in.Name)
			return mergeResult{conflicts}, err
		})
	type discard struct {
		inJob
		Force bool `query:"force" desc:"Without it, work that is not merged gives 409"`
	}
	onManager(s, "DELETE /kilogo/job/{name}", "job.discard", "Remove a job's worktree and branch",
		func(ctx context.Context, m api.Manager, in discard) (bool, error) {
			return done(m.Discard(context.WithoutCancel(ctx), in.Name, in.Force))
		})
}
