package api

import (
	"context"
	"errors"
)

// Manager runs agents side by side, each in a git worktree and sandbox of its own. A job's
// conversation is an ordinary session, in the Workbench of Job.Directory.
type Manager interface {
	// Jobs returns the repository's jobs, the oldest first.
	Jobs() ([]Job, error)
	// Start makes a worktree, and queues the prompt for it.
	Start(request JobRequest) (Job, error)
	// Continue queues another prompt for a job. With no text, it repeats one that never ran.
	Continue(name, text string) error
	// Stop ends a job's turn, or takes it out of the queue.
	Stop(name string)
	// Changes returns what a job has changed, committed or not.
	Changes(ctx context.Context, name string) ([]FileDiff, error)
	// Merge brings a job's changes into the main checkout's branch. Files in conflict are returned,
	// and wait in the job's worktree: the main checkout is then unchanged.
	Merge(ctx context.Context, name string) (conflicts []string, err error)
	// Discard removes a job's worktree and branch. Without force, it fails with ErrUnmerged rather
	// than lose work.
	Discard(ctx context.Context, name string, force bool) error
	// Watch passes each changed job to listen, which must not block, until cancel is called.
	Watch(listen func(Job)) (cancel func())
}

// ErrUnmerged means that removing a worktree would lose work.
var ErrUnmerged = errors.New("has work that is not merged")

// JobRequest is a task for an agent of its own.
type JobRequest struct {
	Name   string `json:"name,omitempty"` // default: made from the prompt
	Prompt string `json:"prompt"`
	Agent  string `json:"agent,omitempty"`
	Model  string `json:"model,omitempty"`
	Check  string `json:"check,omitempty"`
}

// JobState is where a job stands.
type JobState string

// The states.
const (
	JobQueued     JobState = "queued"
	JobPreparing  JobState = "preparing" // the setup script runs
	JobWorking    JobState = "working"
	JobWaiting    JobState = "waiting" // for an approval or an answer
	JobDone       JobState = "done"
	JobFailed     JobState = "failed"
	JobStopped    JobState = "stopped"
	JobConflicted JobState = "conflicted"
	JobMerged     JobState = "merged"
	JobDiscarded  JobState = "discarded" // only Watch sees this one
)

// Job is one agent and its worktree.
type Job struct {
	JobRequest
	Directory string   `json:"directory"`
	Branch    string   `json:"branch"`
	SessionID string   `json:"sessionID,omitempty"`
	Created   int64    `json:"created"`
	State     JobState `json:"state"`
	Detail    string   `json:"detail,omitempty"` // why it failed, what it waits for, or the files in conflict
	Cost      float64  `json:"cost"`
}
