package ignore

import "strings"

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

// EnvFile reports whether a file of this name holds secret variables by convention: .env and
// .env.local do, a template such as .env.example does not.
func EnvFile(name string) bool {
	if len(name) < len(".env") || !strings.EqualFold(name[:len(".env")], ".env") {
		return false
	}
	rest := strings.ToLower(name[len(".env"):])
	for part := range strings.SplitSeq(rest, ".") {
		switch part {
		case "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema":
			return false
		}
	}
	return rest == "" || rest[0] == '.'
}
