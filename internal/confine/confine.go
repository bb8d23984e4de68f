// Package confine turns a workspace and the user's settings into one session's running sandbox.
package confine

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"kilogo/internal/config"
	"kilogo/internal/confine/guard"
	"kilogo/internal/confine/record"
	"kilogo/internal/egress"
	"kilogo/internal/sandbox"
)

// Options says what to confine.
type Options struct {
	Config   *config.Config // gives the workspace too
	Session  string         // names the log
	ReadOnly bool           // commands cannot change the workspace, its git folders or writable_paths
	Readable []string       // further folders to show, also ones inside kilogo's own
	// LanguageServers says that it is for those, beside the sandbox of the session's commands.
	LanguageServers bool
	// Direct is for one command that the user runs, not the model: it keeps the user's editor and
	// pager, and refusals name flags instead of a tool.
	Direct bool
	// Ask decides on a connection to a new host. If nil, it is refused at once.
	Ask func(ctx context.Context, host egress.Host) egress.Answer
	// Notify tells the user of a warning or a denial, from any goroutine. The message may hold text
	// from a command. It must not call the Sandbox.
	Notify func(message string)

	server *Server           // set if it is for one, and not for a session
	resume *guard.Unfinished // set if it is only for that check
}

// Sandbox is a session's sandbox. It is safe for concurrent use, and its methods wait until it has
// started.
type Sandbox struct {
	opts    Options
	cfg     *config.Config
	places  places
	log     *record.Log
	started chan struct{}
	chores  sync.WaitGroup
	life    context.Context
	end     context.CancelFunc
	closing sync.Once

	// These are set before started is closed.
	err      error
	mode     sandbox.Mode
	report   sandbox.Report
	fallback error // why the full mode is not in use
	box      sandbox.Box
	guard    *guard.Guard // nil if the sandbox is off
	scratch  *scratch
	git      gitView
	network

	// turn orders checks of the guard with the starts of commands and writes of files.
	turn     sync.Mutex
	quiet    bool // no command has been alive since the last check
	busy     bool // a command is at work, and AfterCommand will follow
	patrol   *time.Timer
	onHeld   func(path string)
	unhidden []sandbox.Rule // for secrets that the guard has found, and the kernel does not know yet

	mu    sync.Mutex
	rules map[string]sandbox.Access // by real path
	notes []string                  // for the model, after its next command
}

// Enforced reports whether commands will be confined, or else not run at all.
func Enforced(cfg *config.Config) bool { return cfg.Sandbox.Enabled && runtime.GOOS != "windows" }

// Start returns at once, and starts the sandbox in the background. The caller must Close it.
func Start(opts Options) *Sandbox {
	s := &Sandbox{opts: opts, cfg: opts.Config, started: make(chan struct{}), quiet: true, rules: map[string]sandbox.Access{}}
	s.life, s.end = context.WithCancel(context.Background())
	s.chores.Go(func() {
		s.err = s.start()
		close(s.started)
		sweepScratch(s.cfg.Dirs.Cache)
	})
	return s
}

func (s *Sandbox) start() (err error) {
	s.places = findPlaces(s.cfg)
	s.log = record.New(LogDir(s.cfg), s.opts.Session)
	if !Enforced(s.cfg) {
		return s.startOff()
	}
	if err := s.places.checkWorkspace(); err != nil {
		return err
	}
	if uid, shut := shutsOutRoot(s.places.workspace); shut && !s.opts.ReadOnly {
		return fmt.Errorf("no command could write to %s: it belongs to user %d, and root lacks CAP_DAC_OVERRIDE over it; "+
			"run kilogo as that user (in Docker, --user %[2]d)", s.places.workspace, uid)
	}
	if s.opts.resume == nil {
		if err := s.finishChecks(); err != nil {
			return err
		}
	}
	// The supervisor takes longest to start, so the survey runs beside it.
	survey := sync.OnceValue(s.survey)
	if runtime.GOOS == "darwin" {
		err = s.startIn(sandbox.Seatbelt, survey)
	} else if err = s.startIn(sandbox.Full, survey); errors.Is(err, sandbox.ErrUnavailable) {
		s.fallback = err
		if err = s.startIn(sandbox.Reduced, survey); err == nil {
			s.notify("the sandbox runs in reduced mode: %v\n%s", s.fallback, s.reducedNotice())
		}
	}
	if err := survey(); err != nil {
		return fmt.Errorf("the sandbox cannot start: %w", err)
	}
	if err != nil {
		return fmt.Errorf("the sandbox cannot start: %w\nTo run without it, pass --no-sandbox; every command then needs your approval", errors.Join(s.fallback, err))
	}
	return nil
}

// reducedNotice says what the reduced mode covers on this machine.
func (s *Sandbox) reducedNotice() string {
	notice := "It still confines files and the network; see `kilogo sandbox status`."
	for _, g := range s.report.Guarantees {
		if !g.Holds {
			notice += fmt.Sprintf("\n  not ensured: %s (%s)", g.Kind, g.Note)
		}
	}
	return notice
}

func (s *Sandbox) startIn(mode sandbox.Mode, survey func() error) error {
	s.mode, s.report = mode, sandbox.Describe(mode)
	var plan sandbox.Plan
	box, err := sandbox.StartPlanning(mode, s.sharesNetwork(), func() (_ sandbox.Plan, err error) {
		if err = survey(); err == nil {
			plan, err = s.plan()
		}
		return plan, err
	})
	if err != nil {
		return err
	}
	s.box = box
	s.track(plan.Rules)
	return s.startNetwork(plan.Env)
}

// Ready waits for the start, and returns why it failed and what to do about it.
func (s *Sandbox) Ready() error {
	<-s.started
	return s.err
}

// Mode returns how the sandbox is enforced. It means nothing if Ready fails.
func (s *Sandbox) Mode() sandbox.Mode {
	<-s.started
	return s.mode
}

// GitDirs returns the git folders outside the workspace that commands can change.
func (s *Sandbox) GitDirs() []string {
	<-s.started
	return s.git.outside
}

// Show lets commands and file tools read a folder that the program has made for them.
func (s *Sandbox) Show(dir string) error {
	if err := s.Ready(); err != nil {
		return err
	}
	return s.extend(sandbox.Rule{Path: dir, Access: sandbox.Read})
}

// Close ends every command, takes back what they left in protected files, and removes the private
// home and temporary folder.
func (s *Sandbox) Close() (err error) {
	<-s.started
	s.closing.Do(func() {
		s.end()
		s.closeNetwork()
		if s.box != nil {
			s.turn.Lock()
			defer s.turn.Unlock()
			// A checkout can be recognized only while git can run, and a command can write until it is dead.
			s.checkCommands()
			err = s.box.Close()
			s.checkCommands()
			s.quiet = true
		}
		if s.guard != nil {
			s.guard.Close()
		}
		s.chores.Wait()
		err = errors.Join(err, s.scratch.remove())
	})
	return err
}

func (s *Sandbox) notify(format string, args ...any) {
	if s.opts.Notify != nil {
		s.opts.Notify(fmt.Sprintf(format, args...))
	}
}

// record logs an event, and reports whether it is the first of its kind.
func (s *Sandbox) record(kind record.Kind, target, detail string) bool {
	isNew, err := s.log.Add(kind, target, detail)
	if err != nil {
		s.notify("the sandbox's log cannot be written: %v", err)
	}
	return isNew
}
