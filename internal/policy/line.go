package policy

import (
	"path/filepath"
	"slices"
	"strings"
)

// lineChecks returns what running a shell line in dir needs.
func (p *Policy) lineChecks(rules *ruleset, line, dir string) []check {
	minded := map[string]bool{}
	for _, permission := range [...]string{permBash, permRead, permEdit, permOutside} {
		if p.minds(rules, permission) {
			minded[permission] = true
		}
	}
	if len(minded) == 0 {
		return nil
	}
	found := scanLine(line, dir, p.opts.Home)
	if len(found.commands) == 0 {
		found.commands = []command{{words: []word{literal(line)}}}
	}
	var checks []check
	for _, cmd := range found.commands {
		checks = append(checks, p.commandCheck(cmd))
	}
	if minded[permOutside] {
		checks = append(checks, p.folderChecks(dir)...)
	}
	seen := map[fileUse]bool{}
	for _, use := range found.files {
		if !seen[use] && (minded[use.permission] || minded[permOutside]) {
			seen[use] = true
			checks = append(checks, p.useChecks(use)...)
		}
	}
	return checks
}

func (p *Policy) useChecks(use fileUse) []check {
	if use.unknown {
		var checks []check
		for _, permission := range slices.Compact([]string{use.permission, permOutside}) {
			c := check{permission: permission, subject: use.path, matches: func(*rule) bool { return false }, might: func(*rule) bool { return true }}
			if permission == permOutside && !p.opts.Sandboxed {
				c.asks = "may lie outside the workspace, and there is no sandbox"
			}
			checks = append(checks, c)
		}
		return checks
	}
	if use.permission == permOutside {
		return p.folderChecks(use.path)
	}
	checks := p.fileChecks(use.permission, p.names(use.path))
	for i := 0; p.opts.Sandboxed && i < len(checks); i++ {
		// The sandbox's /tmp is thrown away, so an agent that may edit nothing can still keep output there.
		checks[i].scratch = strings.HasPrefix(checks[i].subject, "/tmp/")
		// The sandbox guards secrets and configuration from every command, redirected or not.
		checks[i].asks, checks[i].guarded = "", false
	}
	return checks
}

func (p *Policy) commandCheck(cmd command) check {
	c := check{permission: permBash, subject: join(cmd.words, word.quoted)}
	if !p.opts.Sandboxed {
		// Guarded, since Kilo writes a blanket allow into configurations without asking.
		c.asks, c.guarded = "there is no sandbox to confine it", true
	}
	if cmd.opaque {
		c.subject = cmd.words[0].text
		c.matches = func(r *rule) bool { return r.Action != Allow && r.fits(match, c.subject) }
		c.might = func(*rule) bool { return true }
		return c
	}
	spellings := slices.Compact([]string{c.subject, join(cmd.words, word.written)})
	c.matches = func(r *rule) bool {
		// A rule for "sudo systemctl restart app" speaks of systemctl too; one for "sudo *" does not.
		return r.fits(match, spellings...) ||
			r.fits(match, cmd.wrappers...) && slices.Contains(strings.Fields(r.Pattern), cmd.words[0].text)
	}
	plain := plainWords(cmd.words)
	aliases := []string{join(cmd.words, word.value), join(plain, word.value), expandHome(c.subject, p.opts.Home)}
	if cmd.redirections != "" {
		aliases = append(aliases, c.subject+cmd.redirections)
	}
	for _, alias := range slices.Compact(aliases) {
		if alias != c.subject {
			c.aliases = append(c.aliases, func(r *rule) bool { return r.fits(match, alias) })
		}
	}
	if shape := join(plain, word.outline); strings.Contains(shape, hole) {
		shorter := join(slices.DeleteFunc(slices.Clone(plain), word.mayVanish), word.outline)
		// A pattern that starts with * could match any variable, and would make most lines ask.
		c.might = func(r *rule) bool {
			return !plain[0].namesProgram() && !plain[0].assigns() || !strings.HasPrefix(r.Pattern, "*") && r.fits(mightMatch, shape, shorter)
		}
	}
	if !slices.ContainsFunc(cmd.words, func(w word) bool { return !w.known() }) {
		c.always = exactly(c.subject)
	}
	if stem := routineStem(cmd.words); stem != "" {
		c.always = slices.Insert(c.always, 0, stem+" *")
	}
	return c
}

// plainWords returns a command as a rule would most simply name it: /usr/bin/git -C sub push is
// git push.
func plainWords(words []word) []word {
	if !words[0].namesProgram() || words[0].assigns() {
		return words
	}
	name, args := programName(words[0].text), words[1:]
	if name == "git" {
		args = options{short: "Cc", long: "git-dir work-tree namespace config-env attr-source"}.parse(args).rest
	}
	return append([]word{literal(name)}, args...)
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// routineStem returns the first words of a command whose further arguments do not change what kind
// of thing it does. Every other command is remembered word for word.
func routineStem(words []word) string {
	for n := 1; n <= min(len(words), 3) && words[n-1].known() && !hasWildcard(words[n-1].text); n++ {
		stem := join(words[:n], word.quoted)
		switch stem {
		case "cd", "ls", "pwd", "echo", "wc", "which", "pytest", "tsc",
			"git status", "git diff", "git log", "git show", "git blame", "git add", "git commit",
			"go build", "go test", "go vet", "cargo build", "cargo check", "cargo test", "cargo clippy",
			"npm test", "pnpm test", "yarn test", "bun test":
			return stem
		}
		if n == 3 && words[1].text == "run" && slices.Contains([]string{"npm", "pnpm", "yarn"}, words[0].text) && !strings.HasPrefix(words[2].text, "-") {
			return stem
		}
	}
	return ""
}
