package ignore

import (
	"path"
	"strings"
)

// DependencyDir reports whether a folder of this name usually holds installed packages, build
// output or a tool's cache. It is a convention: a project may also track such a folder.
func DependencyDir(name string) bool {
	switch name {
	case "node_modules", "bower_components", "jspm_packages", ".pnpm-store", ".yarn",
		".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".angular",
		".venv", "venv", "site-packages", "__pycache__", ".tox", ".nox", ".eggs",
		".mypy_cache", ".pytest_cache", ".ruff_cache",
		"target", "build", "dist", "out", "obj", "vendor", "_build", ".build", "dist-newstyle",
		".gradle", ".dart_tool", ".stack-work", ".zig-cache", "zig-out", "Pods", "DerivedData":
		return true
	}
	return false
}

// EnvFile reports whether a file of this name holds secret variables by convention: .env,
// .env.local and production.env do, a template such as .env.example or sample.env does not.
func EnvFile(name string) bool {
	const mark = ".env"
	if len(name) < len(mark) {
		return false
	}
	first, rest := name[:len(mark)], name[len(mark):]
	leads := strings.EqualFold(first, mark) && (rest == "" || rest[0] == '.')
	if !leads && !strings.EqualFold(name[len(name)-len(mark):], mark) {
		return false
	}
	for part := range strings.SplitSeq(strings.ToLower(name), ".") {
		switch part {
		case "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema":
			return false
		}
	}
	return true
}

// Credentials reports whether a file holds keys by convention, going by its path with slashes. The
// agent may read such a file, but nothing sends it to a service unasked.
func Credentials(file string) bool {
	file = "/" + strings.ToLower(file)
	name := path.Base(file)
	switch name {
	case ".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".htpasswd", ".git-credentials", ".dev.vars", "kubeconfig",
		"credentials", "credentials.json", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519":
		return true
	}
	switch path.Ext(name) {
	case ".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".tfvars", ".tfstate":
		return true
	}
	return EnvFile(name) || strings.Contains(file, "/.git/") || strings.Contains(file, "/.ssh/") || strings.Contains(file, "/.aws/")
}
