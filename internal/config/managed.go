package config

import (
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
)

// applyManaged lays an administrator's settings over all others.
func (l *loader) applyManaged(admin *jsonc.Node) {
	if admin == nil {
		return
	}
	l.managed = takeRules(admin)
	if denied := admin.Get("deniedCommands"); denied.Given() {
		admin.Set("deniedCommands", union(l.tree.Get("deniedCommands"), denied))
		l.dropExceptions(denied)
	}
	if sandbox := admin.Get("sandbox"); sandbox.Given() {
		l.lockSandbox(sandbox)
	}
	l.tree = merge(l.tree, admin)
}

// dropExceptions removes the allowedCommands that would lift a denial by being the longer prefix.
func (l *loader) dropExceptions(denied *jsonc.Node) {
	allowed := l.tree.Get("allowedCommands")
	if !allowed.Given() {
		return
	}
	l.tree.Set("allowedCommands", allowed.Map(func(_ string, entry *jsonc.Node) *jsonc.Node {
		plain := func(n *jsonc.Node) string { return strings.ToLower(strings.Join(strings.Fields(n.Text), " ")) }
		if slices.ContainsFunc(denied.Items, func(prefix *jsonc.Node) bool {
			return prefix.Text == "*" || strings.HasPrefix(plain(entry), plain(prefix))
		}) {
			l.warnings.add(entry.Pos, "this entry of allowedCommands is ignored: %s denies it", denied.Pos.Source.Name)
			return nil
		}
		return entry
	}))
}

// lockSandbox completes an administrator's sandbox settings so that no other one leads around
// them, and records which are fixed.
func (l *loader) lockSandbox(fixed *jsonc.Node) {
	own := l.tree.Get("sandbox")
	imply := func(key string, value *jsonc.Node) {
		if !fixed.Get(key).Given() {
			fixed.Set(key, value)
		}
	}
	if fixed.Get("allowed_hosts").Given() {
		imply("network", textNode(string(NetworkDeny), fixed.Pos))
	}
	if fixed.Get("network").Str() == string(NetworkDeny) {
		imply("allowed_hosts", &jsonc.Node{Kind: jsonc.Array, Pos: fixed.Pos})
	}
	if !fixed.Empty() {
		imply("enabled", flagNode(true, fixed.Pos))
	}
	l.warnOverridden(own, fixed, path{"sandbox"})
	has := func(key string) bool { return fixed.Get(key).Given() }
	l.Sandbox.Locked = Locked{
		Enabled: has("enabled"), Network: has("network"), AllowedHosts: has("allowed_hosts"),
		WritablePaths: has("writable_paths"), ReadablePaths: has("readable_paths"), Env: has("env"),
	}
}

func (l *loader) warnOverridden(own, fixed *jsonc.Node, at path) {
	for key, value := range fixed.Members() {
		switch lost := own.Get(key); {
		case value.Is(jsonc.Object):
			l.warnOverridden(lost, value, at.to(key))
		case lost.Given() && !lost.Empty() && lost.Pos.Source.Name != defaultsName && lost.String() != value.String():
			l.warnings.add(lost.Pos, "%s is ignored: %s fixes it", at.to(key), value.Pos.Source.Name)
		}
	}
}
