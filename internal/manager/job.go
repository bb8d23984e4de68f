package manager

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"

	"kilogo/internal/api"
	"kilogo/internal/atomicfile"
	"kilogo/internal/session"
	"kilogo/internal/worktree"
)

const recordVersion = 1

// record is what is stored of a job, beside its worktree.
type record struct {
	Version int `json:"version"`
	api.Job
	Pending    string `json:"pending,omitempty"` // a prompt that is not in the session yet
	Unprepared bool   `json:"unprepared,omitempty"`
}

// job is guarded by its manager's lock.
type job struct {
	record
	tree worktree.Tree
	// agentGone is the Detail of a job that goes on without its agent, unless there is more to say.
	agentGone string

	cancel  context.CancelFunc // set while it is queued or running
	ended   chan struct{}
	bench   api.Workbench
	release func()
}

func recordFile(tree worktree.Tree) string { return tree.Root + ".json" }

func readJob(tree worktree.Tree) *job {
	j := &job{tree: tree}
	data, err := os.ReadFile(recordFile(tree))
	if err == nil {
		err = json.Unmarshal(data, &j.record)
	}
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		j.Detail = fmt.Sprintf("its record cannot be read: %v", err)
	}
	if j.State == "" || j.active() {
		j.State = api.JobStopped
	}
	j.Name, j.Branch, j.Directory = tree.Name, tree.Branch, tree.Enter(cmp.Or(j.Directory, tree.Dir))
	return j
}

func (j *job) active() bool {
	return j.State == api.JobQueued || j.State == api.JobPreparing || j.State == api.JobWorking || j.State == api.JobWaiting
}

func (j *job) save() error {
	if j.State == api.JobDiscarded {
		return os.RemoveAll(recordFile(j.tree))
	}
	if j.Version > recordVersion {
		return errors.New("a newer kilogo wrote it")
	}
	j.Version = recordVersion
	data, err := json.Marshal(j.record)
	if err != nil {
		return err
	}
	return atomicfile.Write(recordFile(j.tree), data)
}

// claim keeps other work on a job away, in any process, until release is called.
func (j *job) claim() (release func(), err error) {
	lock := flock.New(j.tree.Root + ".lock")
	if free, err := lock.TryLock(); err != nil {
		return nil, err
	} else if !free {
		return nil, fmt.Errorf("the agent in %s is queued or still at work, or the worktree is being merged; wait for it, or stop it", j.tree.Name)
	}
	return func() { _ = lock.Unlock() }, nil // the lock ends with the process at the latest
}

func (m *Manager) enqueue(j *job, text, agentGone string) error {
	release, err := j.claim()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(context.Background())
	m.update(j, func() {
		if text == "" && j.State == api.JobConflicted {
			text = "A merge is in progress, with conflicts in these files. Resolve them so that both sides' intent is kept, run the checks, and stage the result with git add:\n" + j.Detail
		}
		switch text = cmp.Or(text, j.Pending); {
		case m.closed:
			j.Pending, j.State, err = text, api.JobStopped, errors.New("kilogo is shutting down; the prompt is kept, and has not run")
		case text == "":
			err = errors.New("the prompt is empty; say what the agent should do")
		default:
			j.Pending, j.State, j.Detail, j.cancel, j.ended = text, api.JobQueued, agentGone, cancel, make(chan struct{})
			j.agentGone = agentGone
			m.running.Add(1)
		}
	})
	if err != nil {
		cancel()
		release()
		return err
	}
	go func() {
		defer m.running.Done()
		err := m.run(ctx, j, text)
		cancel()
		m.update(j, func() { j.conclude(err); j.cancel = nil; release(); close(j.ended) })
	}()
	return nil
}

func (j *job) conclude(err error) {
	switch {
	case err == nil:
		j.State, j.Detail = api.JobDone, j.agentGone
	case api.AsError(err).Name == api.AbortedError:
		j.State, j.Detail = api.JobStopped, j.agentGone
	default:
		j.State, j.Detail = api.JobFailed, err.Error()
	}
}

func (m *Manager) run(ctx context.Context, j *job, text string) error {
	select {
	case m.slots <- struct{}{}:
		defer func() { <-m.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	var unprepared, agentGone bool
	m.update(j, func() { unprepared, agentGone, j.State = j.Unprepared, j.agentGone != "", api.JobPreparing })
	if unprepared {
		err := m.repo.Prepare(ctx, j.tree)
		if ctx.Err() != nil {
			return ctx.Err() // a script that was cut short runs again; one that failed is the user's to mend
		}
		if m.update(j, func() { j.Unprepared = false }); err != nil {
			return err
		}
	}
	bench, state, err := m.hold(j)
	if err != nil {
		return err
	}
	prompt := m.Template
	prompt.Text, prompt.Agent, prompt.Model, prompt.Check = text, state.Agent, state.Model, state.Check
	if agentGone {
		prompt.Agent = ""
	}
	return bench.Prompt(ctx, state.SessionID, prompt)
}

// hold opens the job's session, and keeps it open after the turn, so that its servers live on.
func (m *Manager) hold(j *job) (api.Workbench, api.Job, error) {
	m.mu.Lock()
	bench, release, state := j.bench, j.release, j.Job
	m.mu.Unlock()
	fresh := bench == nil
	if fresh {
		var err error
		if bench, release, err = m.Bench(j.tree.Enter(state.Directory)); err != nil {
			return nil, state, err
		}
	}
	// The folder's latest session may be that of a removed worktree which had the same name.
	opened, err := bench.Open(api.Target{SessionID: state.SessionID, Continue: state.SessionID == "" && state.Created == 0})
	if errors.Is(err, session.ErrNotFound) {
		opened, err = bench.Open(api.Target{})
	}
	if fresh {
		unsubscribe, releaseBench := bench.Subscribe(func(event api.Event) { m.follow(j, event) }), release
		release = func() { unsubscribe(); releaseBench() }
	}
	return bench, m.update(j, func() { j.bench, j.release, j.SessionID = bench, release, cmp.Or(opened.ID, j.SessionID) }), err
}

func (m *Manager) letGo(j *job) error {
	m.mu.Lock()
	bench, release, sessionID := j.bench, j.release, j.SessionID
	j.bench, j.release = nil, nil
	m.mu.Unlock()
	if bench == nil {
		return nil
	}
	defer release()
	return bench.Release(sessionID)
}

// follow keeps a job's state current, also in turns that the user starts from its conversation.
func (m *Manager) follow(j *job, event api.Event) {
	own := event.ParentID == ""
	switch {
	case event.Status != nil && own && event.Status.Busy, event.Settled != nil:
		m.update(j, func() {
			if event.Settled == nil || j.State == api.JobWaiting {
				j.State, j.Detail = api.JobWorking, j.agentGone
			}
		})
	case event.Status != nil && own:
		m.update(j, func() {
			if j.cancel == nil && event.Status.Error == nil {
				j.conclude(nil)
			} else if j.cancel == nil {
				j.conclude(event.Status.Error)
			}
		})
	case event.Message != nil && own && event.Message.Role == api.User:
		m.update(j, func() { j.Pending = "" })
	case event.Approval != nil:
		m.wait(j, event.Approval.Summary())
	case event.Question != nil:
		m.wait(j, event.Question.Items[0].Question)
	case event.Message != nil && event.Message.Time.Completed != 0 && event.Message.Cost != nil && *event.Message.Cost > 0:
		m.update(j, func() { j.Cost += *event.Message.Cost })
	}
}

func (m *Manager) wait(j *job, what string) {
	m.update(j, func() {
		if j.active() {
			j.State, j.Detail = api.JobWaiting, what
		}
	})
}
