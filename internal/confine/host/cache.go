package host

import (
	"net/url"
	"path/filepath"
	"runtime"
	"strings"

	"kilogo/internal/sandbox"
)

// Caches is how build tools get caches that belong to one project.
type Caches struct {
	Rules []sandbox.Rule
	Env   []string
	// Folder holds the caches that are not overlays. Commands can write to it.
	Folder string
}

// cache is a tool's cache folder.
type cache struct {
	name     string
	variable string // tells the tool where it is
	path     string
	parts    []string // the subfolders that hold no credentials; none means all of it
}

// Caches returns the caches of the project whose own folder is store. With overlays, a tool sees
// the user's cache, at its usual path, and its changes go to the store. Otherwise, and where the
// user has no cache yet, it gets a folder in the store.
func (m Machine) Caches(store string, overlays bool) Caches {
	c := Caches{Folder: filepath.Join(store, "own")}
	c.Rules = []sandbox.Rule{{Path: c.Folder, Access: sandbox.Write}}
	for _, tool := range m.caches() {
		var rules []sandbox.Rule
		if overlays {
			rules = m.overlays(tool, store)
		}
		if len(rules) == 0 {
			c.useOwn(m, tool)
			continue
		}
		c.Rules = append(c.Rules, rules...)
		if tool.variable != "" {
			c.Env = append(c.Env, tool.variable+"="+tool.path)
		}
	}
	return c
}

func (m Machine) caches() []cache {
	base := m.setting("XDG_CACHE_HOME", ".cache")
	native := base
	if runtime.GOOS == "darwin" {
		native = filepath.Join(m.Home, "Library/Caches")
	}
	at := func(variable, fallback string) string {
		if path := m.Getenv(variable); filepath.IsAbs(path) {
			return path
		}
		return fallback
	}
	goPath, _, _ := strings.Cut(m.goSetting("GOPATH", filepath.Join(m.Home, "go")), string(filepath.ListSeparator))
	return []cache{
		{name: "go-build", variable: "GOCACHE", path: m.goSetting("GOCACHE", filepath.Join(native, "go-build"))},
		{name: "go-mod", variable: "GOMODCACHE", path: m.goSetting("GOMODCACHE", filepath.Join(goPath, "pkg/mod"))},
		{name: "npm", variable: "npm_config_cache", path: at("npm_config_cache", m.setting("NPM_CONFIG_CACHE", ".npm")), parts: []string{"_cacache", "_npx"}},
		{name: "yarn", variable: "YARN_CACHE_FOLDER", path: at("YARN_CACHE_FOLDER", filepath.Join(native, "yarn"))},
		{name: "cargo", variable: "CARGO_HOME", path: m.setting("CARGO_HOME", ".cargo"), parts: []string{"registry", "git"}},
		{name: "pip", variable: "PIP_CACHE_DIR", path: at("PIP_CACHE_DIR", filepath.Join(native, "pip"))},
		{name: "uv", variable: "UV_CACHE_DIR", path: at("UV_CACHE_DIR", filepath.Join(base, "uv"))},
		{name: "maven", path: filepath.Join(m.Home, ".m2"), parts: []string{"repository", "wrapper"}},
		{name: "gradle", variable: "GRADLE_USER_HOME", path: m.setting("GRADLE_USER_HOME", ".gradle"), parts: []string{"caches", "wrapper", "jdks"}},
	}
}

// overlays returns the rules that lay the store over a cache, or none if that cannot work.
func (m Machine) overlays(tool cache, store string) []sandbox.Rule {
	parts := tool.parts
	if parts == nil {
		parts = []string{""}
	} else if filepath.Dir(tool.path) != m.Home {
		return nil // the tool also writes beside the parts, which only the private home allows
	}
	var rules []sandbox.Rule
	for i, part := range parts {
		path := filepath.Join(tool.path, part)
		if len(m.Shows(path)) > 0 {
			rules = append(rules, sandbox.Rule{Path: path, Access: sandbox.Cache, Store: filepath.Join(store, "overlay", tool.name, part)})
		} else if i == 0 {
			return nil
		}
	}
	return rules
}

// goProxyAfter returns the variable that has Go look for a module in a cache's downloads first.
func (m Machine) goProxyAfter(downloads string) string {
	return "GOPROXY=" + strings.ReplaceAll((&url.URL{Scheme: "file", Path: downloads}).String(), ",", "%2C") + "|" + withoutPasswords(m.goProxy())
}

// ForLanguageServers lets gopls keep its analysis for the next session, and copy the modules that
// commands download in their own sandbox, which has the overlays.
func (c *Caches) ForLanguageServers(m Machine) {
	c.Env = append(c.Env, "GOPLSCACHE="+filepath.Join(c.Folder, "gopls"))
	for _, rule := range c.Rules {
		if rule.Access == sandbox.Cache && filepath.Base(rule.Store) == "go-mod" && m.goProxy() != "" {
			changes := filepath.Join(rule.Store, sandbox.CacheChanges)
			c.Rules = append(c.Rules, sandbox.Rule{Path: changes, Access: sandbox.Read})
			c.Env = append(c.Env, m.goProxyAfter(filepath.Join(changes, "cache/download")))
		}
	}
}

// useOwn gives a tool a folder in the store, and the user's cache to copy from if it can do that.
func (c *Caches) useOwn(m Machine, tool cache) {
	own := filepath.Join(c.Folder, tool.name)
	if tool.variable != "" {
		c.Env = append(c.Env, tool.variable+"="+own)
	}
	copyFrom := func(part string) (string, bool) {
		path := filepath.Join(tool.path, part)
		rules := m.Shows(path)
		c.Rules = append(c.Rules, rules...)
		return path, len(rules) > 0
	}
	switch tool.name {
	case "go-mod":
		// The module cache has the layout of a module proxy.
		if downloads, ok := copyFrom("cache/download"); ok && m.goProxy() != "" {
			c.Env = append(c.Env, m.goProxyAfter(downloads))
		}
	case "maven":
		options := "MAVEN_OPTS=-Dmaven.repo.local=" + own
		if repository, ok := copyFrom("repository"); ok {
			options += " -Dmaven.repo.local.tail=" + repository
		}
		// Maven splits the variable at blanks. Without it, its cache lasts for the session.
		if !strings.Contains(own+tool.path, " ") {
			c.Env = append(c.Env, options)
		}
	}
}
