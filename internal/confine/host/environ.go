package host

import (
	"net/url"
	"path"
	"slices"
	"strings"
)

// passedVariables tell tools where things are and how to behave. None is meant for a secret.
var passedVariables = []string{
	"PATH", "USER", "LOGNAME", "SHELL", "TERM", "COLORTERM", "NO_COLOR", "LANG", "LANGUAGE", "TZ", "CI", "LOCALE_ARCHIVE", "SOURCE_DATE_EPOCH",
	"GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL", "EMAIL",
	"CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "MAKEFLAGS", "CMAKE_PREFIX_PATH", "SDKROOT", "DEVELOPER_DIR",
	"GOOS", "GOARCH", "GOFLAGS", "GOTOOLCHAIN", "GOEXPERIMENT", "GOMAXPROCS", "GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE",
	"CGO_ENABLED", "CGO_CFLAGS", "CGO_LDFLAGS",
	"NODE_ENV", "NODE_PATH", "NPM_CONFIG_REGISTRY", "npm_config_registry", "COREPACK_NPM_REGISTRY",
	"PYTHONPATH", "PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE", "PYENV_VERSION", "CONDA_DEFAULT_ENV",
	"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST", "PIP_DISABLE_PIP_VERSION_CHECK", "UV_INDEX_URL", "UV_DEFAULT_INDEX", "UV_PYTHON",
	"RUSTFLAGS", "RUST_BACKTRACE", "RUSTUP_TOOLCHAIN", "RBENV_VERSION", "GEM_PATH",
	"NIX_CC", "NIX_BINTOOLS", "NIX_CFLAGS_COMPILE", "NIX_LDFLAGS", "NIX_LD", "NIX_LD_LIBRARY_PATH",
}

// Environ returns the user's variables that commands get: those that tools need, without any
// password in a URL, and, as they are, those that match one of the patterns.
func (m Machine) Environ(patterns []string) []string {
	var env []string
	for _, entry := range m.Env {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case slices.ContainsFunc(patterns, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }):
			env = append(env, entry)
		case needed(name):
			env = append(env, name+"="+withoutPasswords(value))
		}
	}
	return env
}

func needed(name string) bool {
	for _, m := range managers {
		if m.variable == name {
			return true
		}
	}
	return slices.Contains(passedVariables, name) || slices.Contains(rootVariables, name) || slices.Contains(listVariables, name) ||
		strings.HasPrefix(name, "LC_") && slices.Contains([]string{"ALL", "CTYPE", "COLLATE", "MESSAGES", "NUMERIC", "TIME"}, name[len("LC_"):]) ||
		strings.HasPrefix(name, "NIX_CC_WRAPPER_") || strings.HasPrefix(name, "NIX_BINTOOLS_WRAPPER_")
}

// withoutPasswords removes the user and password from every URL in text.
func withoutPasswords(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" \t\r\n,|\"'<>", r) }) {
		_, address, isURL := strings.Cut(word, "://")
		if at := strings.LastIndex(address, "@"); isURL && at >= 0 {
			// An @ in the path of a well-formed URL is a package's scope.
			if parsed, err := url.Parse("//" + address); err != nil || parsed.User != nil {
				text = strings.Replace(text, "://"+address[:at+1], "://", 1)
			}
		}
	}
	return text
}
