package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"kilogo/internal/confine/guard"
	"kilogo/internal/confine/host"
	"kilogo/internal/sandbox"
	"kilogo/internal/subtree"
)

// unattended keeps programs from waiting for a person.
var unattended = []string{
	"EDITOR=false", "VISUAL=false", "GIT_EDITOR=true", "GIT_SEQUENCE_EDITOR=true", "GIT_TERMINAL_PROMPT=0",
	"PAGER=cat", "GIT_PAGER=cat", "MANPAGER=cat", "DEBIAN_FRONTEND=noninteractive", "PIP_NO_INPUT=1",
}

func (s *Sandbox) machine() host.Machine {
	writable := subtree.Set{s.places.workspace}
	for _, path := range s.cfg.Sandbox.WritablePaths {
		writable = append(writable, subtree.Real(path))
	}
	return host.Machine{Home: s.cfg.Dirs.Home, Env: s.cfg.Env, Getenv: s.cfg.Getenv, Writable: writable, Private: s.places.private}
}

// survey does the part of the start that is the same in every mode.
func (s *Sandbox) survey() (err error) {
	if s.scratch, err = newScratch(s.cfg.Dirs.Cache); err != nil {
		return fmt.Errorf("its cache folder cannot be written: %w; make %s writable, or set XDG_CACHE_HOME to a folder that is", err, s.cfg.Dirs.Cache)
	}
	s.findGit()
	s.guard, err = guard.Scan(guard.Options{
		Workspace: s.places.workspace, GitDirs: s.git.outside, Home: s.cfg.Dirs.Home,
		UserGit: s.git.user, UserFiles: s.cfg.Files, Store: Store(s.cfg), Poll: s.opts.Direct, Resume: s.opts.resume,
	})
	if err != nil {
		return err
	}
	return s.prepareNetwork()
}

func (s *Sandbox) plan() (sandbox.Plan, error) {
	machine, settings := s.machine(), s.cfg.Sandbox
	caches := machine.Caches(s.caches(), s.mode == sandbox.Full)
	if s.opts.LanguageServers {
		caches.ForLanguageServers(machine)
	}
	granted := s.configuredPaths()
	shown := slices.Concat(machine.Rules(), s.git.rules(machine), machine.Shows(s.program))
	own := []sandbox.Rule{{Path: s.scratch.support(), Access: sandbox.Read}}
	for _, dir := range s.opts.Readable {
		own = append(own, sandbox.Rule{Path: dir, Access: sandbox.Read})
	}
	plan := sandbox.Plan{
		Rules:   slices.Concat(shown, caches.Rules, own, s.projectRules(granted)),
		Env:     addOptions(machine.Environ(s.passedVariables()), caches.Env...),
		Scratch: s.scratch.dir,
		Home:    s.cfg.Dirs.Home,
		// Making and removing its folders on disk would be a twentieth of a short command's time.
		InMemory: s.cfg.Dirs.Cache,
		Limits:   sandbox.Limits{Processes: settings.Limits.Processes, MemoryBytes: int64(settings.Limits.MemoryMB) << 20},
	}
	if !s.opts.Direct {
		plan.Env = append(plan.Env, unattended...)
	}
	if s.mode != sandbox.Full { // Java ignores HOME and TMPDIR
		plan.Env = addOptions(plan.Env, "JAVA_TOOL_OPTIONS=-Duser.home='"+s.scratch.home()+"' -Djava.io.tmpdir='"+s.scratch.temp()+"'")
	} else if _, err := os.Readlink(filepath.Join(plan.Home, ".cache")); err == nil {
		// The rules for caches bring that link into the private home, where it leads to nothing writable.
		plan.Env = append(plan.Env, "XDG_CACHE_HOME=/tmp/.cache")
	}
	plan.Env = append(plan.Env, "GIT_CONFIG_NOSYSTEM=1") // what it needs of that file is in the private home
	return plan, s.furnish(machine, caches, slices.Concat(shown, granted))
}

func (s *Sandbox) passedVariables() []string {
	names := slices.Clone(s.cfg.Sandbox.Env)
	if s.opts.Direct {
		names = append(names, "EDITOR", "VISUAL", "PAGER")
	}
	if s.sharesNetwork() {
		names = append(names, "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy")
	}
	return names
}

// addOptions adds variables to env. Those that hold a runtime's options keep what they have.
func addOptions(env []string, variables ...string) []string {
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		i := slices.IndexFunc(env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if i >= 0 && strings.Contains(name, "_OPT") {
			env[i] += " " + value
		} else {
			env = append(env, variable)
		}
	}
	return env
}

// projectRules returns the rules for the workspace and for what the user has granted.
func (s *Sandbox) projectRules(granted []sandbox.Rule) []sandbox.Rule {
	var rules []sandbox.Rule
	// A rule brings along the links that lead to it, so the path that the user knows works inside too.
	// The next rule is for the same folder, and so decides the access.
	if entrance := s.cfg.Entrance; entrance != "" && subtree.Real(entrance) == s.places.workspace {
		rules = append(rules, sandbox.Rule{Path: entrance, Access: sandbox.Write})
	}
	for _, dir := range append([]string{s.places.workspace}, s.git.outside...) {
		rules = append(rules, sandbox.Rule{Path: dir, Access: sandbox.Write})
	}
	for _, dir := range s.places.privateIn(s.places.workspace) {
		rule := sandbox.Rule{Path: dir, Access: sandbox.Hide}
		// In a repository of dotfiles, git would take hidden settings for deleted.
		if s.git.repo != nil && s.git.repo.Index().HasBelow(dir[len(s.places.workspace)+1:]) {
			rule.Access = sandbox.Read
		}
		rules = append(rules, rule)
	}
	guarding := s.guard.Rules(s.report.Holds(sandbox.ProtectsFiles))
	// What is read-only needs no protecting, and there a rule for what has become a link would show its target.
	guarding = slices.DeleteFunc(guarding, func(rule sandbox.Rule) bool { return rule.Access != sandbox.Hide && s.readOnly(rule.Path) })
	rules = slices.Concat(rules, guarding, granted)
	for i, rule := range rules {
		if rule.Access == sandbox.Write && s.readOnly(rule.Path) {
			rules[i].Access = sandbox.Read
		}
	}
	return rules
}

// configuredPaths returns the rules for readable_paths and writable_paths.
func (s *Sandbox) configuredPaths() (rules []sandbox.Rule) {
	add := func(kind Kind, paths []string) {
		for _, path := range paths {
			resolved, err := s.checkPath(kind, path)
			if err != nil {
				// The second attempt at a start must not repeat the warning.
				if s.fallback == nil || errors.Is(err, errEnclosesPrivate) {
					s.notify("the sandbox gives no %s access: %v", kind, err)
				}
				continue
			}
			// Read access to what can be written would take the writing away.
			if kind == Read && s.machine().Writable.Has(resolved) && !s.guard.Hides(resolved) {
				continue
			}
			rules = append(rules, s.rulesFor(kind, path, resolved)...)
		}
	}
	add(Read, s.cfg.Sandbox.ReadablePaths)
	add(Write, s.cfg.Sandbox.WritablePaths)
	return rules
}

// furnish fills the private home.
func (s *Sandbox) furnish(machine host.Machine, caches host.Caches, shown []sandbox.Rule) error {
	files, own := machine.Settings(), map[string][]byte{}
	files[".gitconfig"] = s.gitConfig()
	if text, ok := files[host.CargoSettings]; ok {
		own["cargo/config.toml"] = text
	}
	// Or pnpm puts its store in the project, the only folder on the same file system.
	if exists(filepath.Join(s.places.workspace, "package.json")) {
		files[".config/pnpm/rc"] = []byte("store-dir=" + filepath.Join(caches.Folder, "pnpm") + "\n")
	}
	if err := seed(caches.Folder, own); err != nil {
		return fmt.Errorf("the project's build cache is unusable: %w; delete %s", err, caches.Folder)
	}
	err := errors.Join(seed(s.scratch.home(), files), s.writeGitFiles(), s.writeNodeShim())
	if err != nil || s.mode == sandbox.Full {
		return err
	}
	// The private home has a path of its own, and tools look for their installations in it.
	for _, rule := range shown {
		rest, inHome := strings.CutPrefix(rule.Path, s.cfg.Dirs.Home+string(filepath.Separator))
		link := filepath.Join(s.scratch.home(), rest)
		if _, behindLink := (subtree.Set{subtree.Real(s.scratch.home())}).Resolve(link); !inHome || behindLink || rule.Access == sandbox.Hide || exists(link) {
			continue
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(link), 0o700), os.Symlink(rule.Path, link)); err != nil {
			return err
		}
	}
	return nil
}

// startOff starts a box that confines no command. File tools still keep out of kilogo's data.
func (s *Sandbox) startOff() (err error) {
	if s.cfg.Sandbox.Enabled {
		s.notify("there is no sandbox on %s, so every command needs your approval; WSL 2 has one", runtime.GOOS)
	}
	s.mode = sandbox.Off
	plan := sandbox.Plan{Mode: sandbox.Off, Env: s.cfg.Env}
	if !s.opts.Direct {
		plan.Env = slices.Concat(s.cfg.Env, unattended)
	}
	for _, dir := range []string{s.cfg.Dirs.Data, s.cfg.Dirs.KiloData} {
		plan.Rules = append(plan.Rules, sandbox.Rule{Path: dir, Access: sandbox.Hide})
	}
	for _, dir := range s.opts.Readable {
		plan.Rules = append(plan.Rules, sandbox.Rule{Path: dir, Access: sandbox.Read})
	}
	workspace := sandbox.Rule{Path: s.places.workspace, Access: sandbox.Write}
	if s.opts.ReadOnly {
		workspace.Access = sandbox.Read
	}
	plan.Rules = append(plan.Rules, workspace)
	s.track(plan.Rules)
	s.box, err = sandbox.Start(plan)
	return err
}

// track notes rules, so that a denial can be explained.
func (s *Sandbox) track(rules []sandbox.Rule) {
	s.mu.Lock()
	defer s.mu.Unlock()
	links := subtree.Links{}
	for _, rule := range rules {
		resolved, _ := links.Resolve(nil, rule.Path)
		s.rules[resolved] = rule.Access
	}
}

func (s *Sandbox) extend(rules ...sandbox.Rule) error {
	if err := s.box.Extend(rules...); err != nil {
		return err
	}
	s.track(rules)
	return nil
}

// ruleFor returns the deepest rule at or above a real path.
func (s *Sandbox) ruleFor(path string) (sandbox.Rule, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for path = filepath.Clean(path); ; {
		access, ok := s.rules[path]
		above, _ := filepath.Split(path) // Dir would clean it again, and the code index asks about every file
		if len(above) > len(filepath.VolumeName(path))+1 {
			above = above[:len(above)-1]
		}
		if ok || above == path {
			return sandbox.Rule{Path: path, Access: access}, ok
		}
		path = above
	}
}
