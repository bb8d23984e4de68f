// Package manager implements api.Manager: a queue of agents, each in a worktree of its own.
package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"kilogo/internal/api"
	"kilogo/internal/config"
	"kilogo/internal/roles"
	"kilogo/internal/session"
	"kilogo/internal/worktree"
)

// Options say where a Manager works.
type Options struct {
	Config *config.Config
	// Load reads the configuration of a worktree.
	Load func(dir string) (*config.Config, error)
	// Bench returns the workbench of a worktree, which stays usable until release is called.
	Bench func(dir string) (bench api.Workbench, release func(), err error)
	// Template holds what every prompt has besides the request's own fields, such as limits.
	Template api.Prompt
}

// Manager is safe for concurrent use.
type Manager struct {
	Options
	repo     *worktree.Repo
	slots    chan struct{}
	running  sync.WaitGroup
	starting sync.Mutex // so that two jobs do not take one name

	mu       sync.Mutex
	jobs     map[string]*job
	watchers []*func(api.Job)
	closed   bool
}

var _ api.Manager = (*Manager)(nil)

// New returns the manager of the repository that options.Config is in.
func New(options Options) (*Manager, error) {
	repo, err := worktree.Open(options.Config, options.Load)
	if err != nil {
		return nil, err
	}
	return &Manager{Options: options, repo: repo, slots: make(chan struct{}, max(options.Config.MaxJobs, 1)), jobs: map[string]*job{}}, nil
}

// Jobs implements api.Manager. A worktree that was made by hand or by another process is a job too.
func (m *Manager) Jobs() ([]api.Job, error) {
	trees, err := m.repo.List()
	m.mu.Lock()
	defer m.mu.Unlock()
	var jobs []api.Job
	for _, tree := range trees {
		jobs = append(jobs, m.jobOf(tree).Job)
	}
	slices.SortStableFunc(jobs, func(a, b api.Job) int { return cmp.Compare(a.Created, b.Created) })
	return jobs, err
}

// jobOf needs m.mu. A job that this process has not driven is read afresh.
func (m *Manager) jobOf(tree worktree.Tree) *job {
	if known := m.jobs[tree.Name]; known != nil {
		return known
	}
	return readJob(tree)
}

func (m *Manager) find(name string) (*job, error) {
	tree, err := m.repo.Find(name)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.jobs[name] = m.jobOf(tree)
	return m.jobs[name], nil
}

// Start implements api.Manager.
func (m *Manager) Start(request api.JobRequest) (api.Job, error) {
	if strings.TrimSpace(request.Prompt) == "" {
		return api.Job{}, errors.New("the prompt is empty; say what the agent should do")
	}
	if request.Agent != "" {
		cfg, err := m.Load(m.Config.Dir) // agents may have changed since the manager was made
		if err != nil {
			return api.Job{}, err
		}
		if _, err := roles.FindPrimary(cfg, request.Agent); err != nil {
			return api.Job{}, fmt.Errorf("%w; choose one of those", err)
		}
	}
	m.starting.Lock()
	defer m.starting.Unlock()
	if request.Name == "" {
		request.Name = m.repo.NameFor(context.Background(), request.Prompt)
	}
	if _, err := m.repo.Create(context.Background(), request.Name); err != nil {
		return api.Job{}, err
	}
	m.mu.Lock()
	delete(m.jobs, request.Name) // another process may have removed a worktree of this name
	m.mu.Unlock()
	j, err := m.find(request.Name)
	if err != nil {
		return api.Job{}, err
	}
	job := api.Job{JobRequest: request, Directory: j.tree.Dir, Branch: j.tree.Branch, Created: api.Now(), State: api.JobQueued}
	started := m.update(j, func() { j.record = record{Job: job, Unprepared: true} })
	return started, m.enqueue(j, request.Prompt, "")
}

// Continue implements api.Manager.
func (m *Manager) Continue(name, text string) error {
	j, err := m.find(name)
	if err != nil {
		return err
	}
	return m.enqueue(j, text, m.agentGone(j))
}

// agentGone returns a warning if the job's worktree lacks its agent, since another may do more.
func (m *Manager) agentGone(j *job) string {
	m.mu.Lock()
	state := j.Job
	m.mu.Unlock()
	if state.Agent == "" {
		return ""
	}
	cfg, err := m.Load(j.tree.Enter(state.Directory))
	if err != nil {
		return "" // the turn fails on it too
	}
	if _, err := roles.FindPrimary(cfg, state.Agent); err != nil {
		return fmt.Sprintf("%v, so the job goes on with its session's last agent, or else with %s", err, cfg.DefaultAgent)
	}
	return ""
}

// Stop implements api.Manager.
func (m *Manager) Stop(name string) {
	m.mu.Lock()
	j := m.jobs[name]
	if j == nil {
		m.mu.Unlock()
		return
	}
	cancel, ended, bench, sessionID := j.cancel, j.ended, j.bench, j.SessionID
	m.mu.Unlock()
	if bench != nil {
		bench.Abort(sessionID)
	}
	if cancel != nil {
		cancel()
		<-ended
	}
}

// Wait returns when no job is queued or running.
func (m *Manager) Wait() { m.running.Wait() }

// Changes implements api.Manager.
func (m *Manager) Changes(ctx context.Context, name string) ([]api.FileDiff, error) {
	tree, err := m.repo.Find(name)
	if err != nil {
		return nil, err
	}
	return m.repo.Changes(ctx, tree)
}

// rest claims an idle job and ends its processes. It fails if an agent is at work there, in any process.
func (m *Manager) rest(name string) (j *job, release func(), err error) {
	if j, err = m.find(name); err != nil {
		return nil, nil, err
	}
	if release, err = j.claim(); err != nil {
		return nil, nil, err
	}
	m.mu.Lock()
	active := j.active()
	m.mu.Unlock()
	if active {
		err = fmt.Errorf("the agent in %s is still at work; wait for it, or stop it", name)
	} else if err = m.letGo(j); err == nil {
		err = m.repo.CheckUnused(j.tree)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return j, release, nil
}

// Merge implements api.Manager.
func (m *Manager) Merge(ctx context.Context, name string) ([]string, error) {
	j, release, err := m.rest(name)
	if err != nil {
		return nil, err
	}
	defer release()
	conflicts, err := m.repo.Merge(ctx, j.tree, cmp.Or(session.Title(j.Prompt), name))
	if err == nil {
		m.update(j, func() {
			if j.State, j.Detail = api.JobMerged, strings.Join(conflicts, "\n"); len(conflicts) > 0 {
				j.State = api.JobConflicted
			}
		})
	}
	return conflicts, err
}

// Discard implements api.Manager.
func (m *Manager) Discard(ctx context.Context, name string, force bool) error {
	if force {
		m.Stop(name)
	}
	j, release, err := m.rest(name)
	if err != nil {
		return err
	}
	defer release()
	if err := m.repo.Remove(ctx, j.tree, force); err != nil {
		return err
	}
	m.update(j, func() { j.State, j.Detail = api.JobDiscarded, ""; delete(m.jobs, name) })
	return nil
}

// Watch implements api.Manager.
func (m *Manager) Watch(listen func(api.Job)) (cancel func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers = append(m.watchers, &listen)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.watchers = slices.DeleteFunc(m.watchers, func(each *func(api.Job)) bool { return each == &listen })
	}
}

// update changes a job, stores it, and tells the watchers.
func (m *Manager) update(j *job, change func()) api.Job {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
	if err := j.save(); err != nil {
		j.Detail = strings.TrimSpace(j.Detail + "\nThe job's record could not be saved: " + err.Error())
	}
	for _, listen := range m.watchers {
		(*listen)(j.Job)
	}
	return j.Job
}

// Close stops every job. Worktrees stay, and so do prompts that have not run.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.closed = true
	var jobs []*job
	for _, j := range m.jobs {
		if jobs = append(jobs, j); j.cancel != nil {
			j.cancel()
		}
	}
	m.mu.Unlock()
	m.Wait()
	var errs []error
	for _, j := range jobs {
		errs = append(errs, m.letGo(j))
	}
	return errors.Join(errs...)
}
