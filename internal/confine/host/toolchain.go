package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// managers are the homes of version managers and tool installers: a variable, and the folder in
// the user's home that it defaults to. They are shown whether or not PATH names them, since a
// project's own files, such as a virtual environment, link into them.
var managers = []struct{ variable, fallback string }{
	{"NVM_DIR", ".nvm"}, {"FNM_DIR", ".local/share/fnm"}, {"VOLTA_HOME", ".volta"}, {"NODENV_ROOT", ".nodenv"},
	{"BUN_INSTALL", ".bun"}, {"PNPM_HOME", ".local/share/pnpm"}, {"COREPACK_HOME", ".cache/node/corepack"},
	{"PYENV_ROOT", ".pyenv"}, {"UV_PYTHON_INSTALL_DIR", ".local/share/uv/python"},
	{"RUSTUP_HOME", ".rustup"}, {"RBENV_ROOT", ".rbenv"}, {"GOENV_ROOT", ".goenv"}, {"SDKMAN_DIR", ".sdkman"},
	{"ASDF_DATA_DIR", ".asdf"}, {"MISE_DATA_DIR", ".local/share/mise"}, {"OPAMROOT", ".opam"},
	{"PLAYWRIGHT_BROWSERS_PATH", ".cache/ms-playwright"},
}

// homeTools are more such folders, and the files that choose a version.
var homeTools = []string{".rvm", ".jenv", ".ghcup", ".elan", ".julia/juliaup", ".tool-versions", ".nix-profile"}

// rootVariables name installed software; listVariables name several folders of it.
var (
	rootVariables = []string{
		"GOROOT", "JAVA_HOME", "MAVEN_HOME", "M2_HOME", "GRADLE_HOME", "ANDROID_HOME", "ANDROID_SDK_ROOT", "ANDROID_NDK_HOME",
		"DOTNET_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV", "HOMEBREW_PREFIX", "CUDA_HOME", "FLUTTER_ROOT", "GEM_HOME",
		"SSL_CERT_FILE", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS",
		"GIT_SSL_CAINFO", "PIP_CERT", "CARGO_HTTP_CAINFO",
	}
	listVariables = []string{"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "PKG_CONFIG_PATH", "SSL_CERT_DIR"}
)

// installMarkers are files by which a folder is known to be all one installed toolchain.
var installMarkers = []string{"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/jvm.cfg", "lib/rustlib", "include/node", "Cellar", "bin/flutter", "bin/m2.conf"}

// credentialFiles are what tools keep in their install folders for signing in.
var credentialFiles = []string{".env", ".npmrc", "etc/npmrc", ".condarc", "pip.conf", "conf/settings.xml", "credentials", "credentials.toml"}

// linkedPrograms are often links from a system folder to software elsewhere.
var linkedPrograms = []string{"java", "node", "python3", "go", "cc", "mvn", "gradle", "dotnet", "google-chrome"}

func (v *view) showToolchains() {
	for _, m := range managers {
		v.showInstall(v.setting(m.variable, m.fallback))
	}
	for _, name := range homeTools {
		v.showInstall(filepath.Join(v.Home, name))
	}
	for _, name := range rootVariables {
		v.showInstall(v.Getenv(name))
	}
	for _, name := range listVariables {
		for _, dir := range filepath.SplitList(v.Getenv(name)) {
			v.show(dir)
		}
	}
	for _, dir := range filepath.SplitList(v.Getenv("PATH")) {
		// WSL appends the Windows drive's folders, whose programs would run outside any sandbox.
		if onWindowsDrive, _ := filepath.Match("/mnt/?/", dir[:min(len(dir), len("/mnt/c/"))]); !onWindowsDrive {
			v.showPathFolder(filepath.Clean(dir))
		}
	}
	for _, name := range credentialFiles {
		v.hide(filepath.Join(v.setting("CARGO_HOME", ".cargo"), name))
	}
}

// showInstall shows a folder of installed software, less the credentials in it.
func (v *view) showInstall(root string) {
	if !v.show(root) {
		return
	}
	if exists(filepath.Join(root, "Cellar")) { // Homebrew keeps its services' databases here
		v.hide(filepath.Join(root, "var"))
	}
	for _, name := range credentialFiles {
		// Maven needs its settings file.
		path := filepath.Join(root, name)
		if filepath.Ext(name) == ".xml" {
			if text, _ := os.ReadFile(path); !mavenHasCredentials(text) {
				continue
			}
		}
		v.hide(path)
	}
}

// showPathFolder shows a folder on PATH, and what the programs in it need.
func (v *view) showPathFolder(dir string) {
	if !v.showPrograms(dir) {
		return
	}
	// The system's own folders hold thousands of links, nearly all to one another.
	names := linkedPrograms
	if !slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) && !strings.HasPrefix(v.real(dir), "/nix/") {
		names = nil
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == fs.ModeSymlink {
				names = append(names, entry.Name())
			}
		}
	}
	for _, name := range names {
		v.showLinkedProgram(filepath.Join(dir, name))
	}
}

func (v *view) showLinkedProgram(link string) {
	info, err := os.Stat(link)
	if err != nil || !info.Mode().IsRegular() || info.Mode()&0o111 == 0 {
		return
	}
	program, steered := v.resolve(link)
	if steered || v.shown.Has(program) {
		return
	}
	dir := filepath.Dir(program)
	if modules, _, ok := strings.Cut(program, "/node_modules/"); ok {
		v.show(modules + "/node_modules")
	} else if filepath.Base(dir) == "bin" {
		v.showPrograms(dir)
	} else if strings.HasPrefix(dir, "/opt/") {
		v.showInstall(dir)
	}
	v.show(link)
}

// showPrograms shows a folder of programs with the libraries beside it. The folder above is shown
// whole only if it is known for a toolchain: it may as well be another project, or home.
func (v *view) showPrograms(dir string) bool {
	if resolved, steered := v.resolve(dir); !filepath.IsAbs(dir) || steered || v.Writable.Has(resolved) {
		return false
	}
	prefix := filepath.Dir(dir)
	switch {
	case !slices.Contains([]string{"bin", "sbin", "condabin"}, filepath.Base(dir)):
	case prefix == filepath.Join(v.Home, ".local"):
		libraries, _ := filepath.Glob(filepath.Join(prefix, "lib", "python*"))
		for _, library := range libraries {
			v.show(library)
		}
	case v.tooWide(v.real(prefix)):
	case slices.ContainsFunc(installMarkers, func(name string) bool { return exists(filepath.Join(prefix, name)) }):
		v.showInstall(prefix)
	case !v.shown.Has(prefix):
		for _, name := range []string{"lib", "lib64", "libexec", "include", "share"} {
			v.show(filepath.Join(prefix, name))
		}
	}
	if !v.show(dir) {
		return false
	}
	v.hide(filepath.Join(dir, ".env"))
	return true
}
