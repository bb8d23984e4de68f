package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Options are the rules and the place that they apply to.
type Options struct {
	Rules   []Rule // the user's, in document order: the last match wins
	Tighten []Rule // an untrusted project's: they count only where they are stricter
	Limits  []Rule // a built-in agent's: they too count only where they are stricter
	Managed []Rule // an administrator's: a match outranks all others

	AllowedCommands, DeniedCommands []string // Kilo 5's prefixes

	Root       string   // the workspace
	Dir        string   // what relative paths start from; Root if empty
	Home       string   // what ~ means
	ConfigDirs []string // the user's own configuration, guarded like a project's
	Sandboxed  bool
	// Resolve returns a path without symbolic links. If nil, names are taken as given.
	Resolve func(path string) (string, error)
}

// Policy answers for one session. It is safe for concurrent use.
type Policy struct {
	opts     Options
	roots    func() []string // the workspace as named, and without links
	rules    atomic.Pointer[ruleset]
	remember sync.Mutex
}

// New returns the policy of opts. It touches no file.
func New(opts Options) *Policy {
	opts.Dir = cmp.Or(opts.Dir, opts.Root)
	p := &Policy{opts: opts}
	p.roots = sync.OnceValue(func() []string { return p.names(opts.Root) })

	// Kilo writes "bash": "allow" into configurations, which must not undo deniedCommands.
	user := append(commandLists(opts.AllowedCommands, nil), opts.compile(originUser, opts.Rules)...)
	tighten := [][]rule{opts.compile("the project's permissions", opts.Tighten), opts.compile("this agent's limits", opts.Limits)}
	if len(opts.DeniedCommands) > 0 {
		tighten = append(tighten, commandLists(opts.AllowedCommands, opts.DeniedCommands))
	}
	p.rules.Store(&ruleset{user: user, tighten: tighten, managed: opts.compile("the managed permissions", opts.Managed)})
	return p
}

const originUser = "the user's permissions"

// Remember adds rules after the user's own, for the rest of the session.
func (p *Policy) Remember(rules ...Rule) {
	p.remember.Lock()
	defer p.remember.Unlock()
	next := *p.rules.Load()
	next.user = slices.Concat(next.user, p.opts.compile(originUser, rules))
	p.rules.Store(&next)
}

// Decision is the answer for one tool call.
type Decision struct {
	Action Action
	Parts  []Part // what is denied or, if nothing is, what asks
	Always []Rule // exactly what an answer of "always" would save; empty if it is not on offer
	// NeedsPerson says that no automatic approval may answer: the call would widen the sandbox, or
	// might be one that a rule denies.
	NeedsPerson bool
}

// Part is one command, path or other subject that is not simply allowed.
type Part struct {
	Permission string
	Subject    string
	Rule       *Rule  // nil for a default
	Reason     string // names the rule and whose it is, or the default
}

// String returns the part in one line, for the user or the model.
func (p Part) String() string {
	return fmt.Sprintf("%s %.200q: %s", p.Permission, p.Subject, p.Reason)
}

// Decide says whether a call with these needs may go ahead. It changes nothing.
func (p *Policy) Decide(needs []Access) Decision {
	rules := p.rules.Load()
	d := Decision{Action: Allow}
	type key struct{ permission, subject string }
	listed, saved := map[key]bool{}, map[Rule]bool{}
	resolved := map[string][]string{} // an edit names its file twice, and each look is a round trip
	for _, access := range needs {
		for _, c := range p.checks(rules, access, resolved) {
			v, liftable := rules.judge(&c)
			if c.permission == permSandbox && v.action == Allow {
				v = verdict{action: Ask}
			}
			if v.action == Allow || v.action.strictness() < d.Action.strictness() {
				continue
			}
			if v.action != d.Action {
				d = Decision{Action: v.action}
				clear(listed)
			}
			if k := (key{c.permission, c.subject}); !listed[k] {
				listed[k] = true
				d.Parts = append(d.Parts, c.part(v))
			}
			if v.action == Deny {
				continue
			}
			d.NeedsPerson = d.NeedsPerson || c.permission == permSandbox || v.unsure && v.rule.Action == Deny
			if pattern, ok := rules.savable(&c, v.rule); ok && liftable && !v.unsure {
				if r := (Rule{Permission: c.permission, Pattern: pattern, Action: Allow}); !saved[r] {
					saved[r] = true
					d.Always = append(d.Always, r)
				}
			}
		}
	}
	return d
}

func (c *check) part(v verdict) Part {
	part := Part{Permission: c.permission, Subject: c.subject, Reason: c.asks}
	if v.rule == nil {
		return part
	}
	matched := v.rule.Rule
	part.Rule = &matched
	part.Reason = fmt.Sprintf("matches %s in %s", matched, v.rule.origin)
	if v.unsure {
		part.Reason = fmt.Sprintf("cannot be told in advance from %s in %s; written out plainly, it can be", matched, v.rule.origin)
	}
	return part
}

func (p *Policy) checks(rules *ruleset, a Access, resolved map[string][]string) []check {
	switch a.Permission {
	case permRead, permEdit:
		if resolved[a.Subject] == nil {
			resolved[a.Subject] = p.names(p.absolute(a.Subject, p.opts.Dir))
		}
		return p.fileChecks(a.Permission, resolved[a.Subject])
	case permBash:
		return p.lineChecks(rules, a.Subject, p.absolute(a.Dir, p.opts.Dir))
	}
	c := check{
		permission: a.Permission,
		subject:    a.Subject,
		matches:    func(r *rule) bool { return r.fits(match, a.Subject) },
		always:     exactly(a.Subject),
	}
	if a.Subject == "" || a.Subject == "*" {
		c.always = []string{"*"}
	}
	switch {
	case a.Permission == permSandbox:
		c.asks, c.always = "only the user can widen the sandbox", nil
	case a.Permission == permFetch, a.Permission == permBrowser, a.Permission == permUserBrowser:
		p.webCheck(&c)
	case (a.Permission == permServers || a.Permission == permFormat) && !p.opts.Sandboxed:
		c.asks = "these programs run the project's code, and there is no sandbox"
	case a.Permission == permLoop:
		c.asks = "only a rule lets a turn go on that repeats its calls"
	case a.Permission == "recall", strings.HasPrefix(a.Permission, "kilo_memory_"):
		c.asks = "reaches beyond this session"
	}
	checks := []check{c}
	if a.Dir != "" && p.minds(rules, permOutside) {
		checks = append(checks, p.folderChecks(p.absolute(a.Dir, p.opts.Dir))...)
	}
	return checks
}

// minds reports whether a permission that the sandbox makes free needs checking at all.
func (p *Policy) minds(rules *ruleset, permission string) bool {
	return !p.opts.Sandboxed || rules.restricts(permission)
}

// Offers reports whether any use of the permission could go ahead, so that its tools are worth
// showing to the model.
func (p *Policy) Offers(permission string) bool {
	// opinion looks at the last rule that is more than an exception to those before it.
	opinion := func(rules []rule) (found, open bool) {
		for i := len(rules) - 1; i >= 0; i-- {
			if r := &rules[i]; r.governs(permission) && (r.Action != Deny || r.blanket) {
				return true, r.Action != Deny
			}
		}
		return false, true
	}
	rules := p.rules.Load()
	if found, open := opinion(rules.managed); found {
		return open
	}
	for _, list := range append([][]rule{rules.user}, rules.tighten...) {
		if _, open := opinion(list); !open {
			return false
		}
	}
	return true
}
