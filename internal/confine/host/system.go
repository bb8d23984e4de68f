package host

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// systemFolders hold installed software and no user's data.
var systemFolders = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	"/nix/store", "/gnu/store", "/run/current-system/sw", "/snap",
	"/var/lib/dpkg", "/var/lib/ca-certificates", "/var/lib/texmf", "/var/lib/ghc", "/var/lib/gems", "/var/cache/fontconfig",
	"/sys/devices/system/cpu", "/sys/kernel/mm/transparent_hugepage", "/sys/fs/cgroup",
}

var macFolders = []string{
	"/System/Library", "/System/Cryptexes", "/Library/Apple", "/Library/Developer", "/Library/Frameworks",
	"/Library/Java", "/Library/Perl", "/Library/Ruby", "/Applications/Xcode.app",
	"/private/var/select", "/private/var/db/timezone", "/private/var/db/xcode_select_link",
}

// etcEntries are the parts of /etc that programs need. The rest is left out by name, not by mode:
// root can read it all, and world-readable files there hold tokens too.
var etcEntries = []string{
	"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf",
	"hosts", "host.conf", "resolv.conf", "gai.conf", "services", "protocols", "localtime", "timezone",
	"os-release", "lsb-release", "debian_version", "redhat-release", "alpine-release",
	"locale.alias", "inputrc", "terminfo", "shells", "mime.types", "magic", "fonts", "xml", "texmf",
	"ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies",
	"pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "ssh/ssh_known_hosts",
	"java", "maven/m2.conf", "maven/logging", "m2.conf", "perl", "php", "R", "clang", "dotnet", "mono", "dpkg",
}

// versionedEtcEntries are the starts of names such as java-17-openjdk.
var versionedEtcEntries = []string{"java-", "python", "ld-musl-"}

func (v *view) showSystem() {
	for _, dir := range systemFolders {
		v.show(dir)
	}
	if runtime.GOOS == "darwin" {
		for _, dir := range macFolders {
			v.show(dir)
		}
	}
	for _, name := range etcEntries {
		v.show(filepath.Join("/etc", name))
	}
	entries, _ := os.ReadDir("/etc")
	for _, entry := range entries {
		if slices.ContainsFunc(versionedEtcEntries, func(start string) bool { return strings.HasPrefix(entry.Name(), start) }) {
			v.show(filepath.Join("/etc", entry.Name()))
		}
	}
	// Maven does not start without this file, which may hold the passwords of repositories.
	const mavenSettings = "/etc/maven/settings.xml"
	if text, err := os.ReadFile(mavenSettings); err == nil && !mavenHasCredentials(text) {
		v.show(mavenSettings)
	}
	v.showInstall("/usr")
	v.showInstall("/usr/local")
}
