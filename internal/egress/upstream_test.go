package egress

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"kilogo/internal/testenv"
)

// behindProxy returns a proxy on a machine that resolves no outside name and reaches only the
// company's proxy, which is the second result.
func behindProxy(t *testing.T, env map[string]string) (inner, company *rig) {
	company = newRig(t, Options{AllowAll: true, Token: "p@ss"}).withSites()
	inner = newRig(t, Options{Getenv: func(name string) string { return env[name] }}, "good.test", "*.corp.test", "localhost:81")
	inner.place("proxy.test:3128", company.addr)
	inner.name("good.test")
	return inner, company
}

const companyProxy = "me:p%40ss@proxy.test:3128"

func TestChainsToTheUsersProxy(t *testing.T) {
	for _, env := range []map[string]string{
		{"HTTPS_PROXY": "http://" + companyProxy, "http_proxy": companyProxy, "ALL_PROXY": "unused.test"},
		{"ALL_PROXY": "socks5h://" + companyProxy},
	} {
		env["NO_PROXY"] = "other.test, .direct.corp.test"
		r, company := behindProxy(t, env)
		contains(t, r.get("https://good.test/"), "hello")
		if got := r.get("http://good.test/"); got != "hello from good.test/" {
			t.Errorf("got %q", got)
		}
		contains(t, r.get("https://bad.test/"), "policy blocked")
		r.name("wiki.corp.test", publicIP, "10.0.0.5")
		contains(t, r.get("https://wiki.corp.test/"), "not a public address")
		r.withSites().site("127.0.0.1:81", greeter)
		contains(t, r.get("https://a.direct.corp.test/"), "hello")
		contains(t, r.get("http://localhost:81/"), "hello")
		company.expectTraffic([]string{"good.test", "good.test"}, []string{publicIP + ":443", publicIP + ":80"})
	}
}

func TestABrokenProxySettingIsReportedWithoutItsPassword(t *testing.T) {
	for setting, want := range map[string]string{
		"http://me:hunter2@proxy.test:3128":   "user's proxy at proxy.test:3128",
		"socks5://me:hunter2@proxy.test:3128": "authentication failed",
		"http://me:hunter2%@proxy.test":       "percent-encoding",
		"http://me:1/hunter2@proxy.test":      "percent-encoding",
		"socks4://me:hunter2@proxy.test":      "must start with",
	} {
		r, _ := behindProxy(t, map[string]string{"ALL_PROXY": setting})
		for _, address := range []string{"http://good.test/", "https://good.test/"} {
			got := r.get(address)
			if contains(t, got, want); strings.Contains(got, "hunter2") {
				t.Errorf("the password shows in %q", got)
			}
		}
	}
}

const javaFetch = `class Fetch { public static void main(String[] urls) { for (String url : urls) try {
	System.out.println(new String(java.net.URI.create(url).toURL().openStream().readAllBytes()));
} catch (Exception e) { System.out.println(e); } } }`

func TestRealClientsFollowTheEnvironment(t *testing.T) {
	r, _ := behindProxy(t, map[string]string{"HTTPS_PROXY": companyProxy, "HTTP_PROXY": companyProxy})
	run := func(t *testing.T, program string, args ...string) string {
		cmd := exec.Command(testenv.Program(t, program), args...)
		cmd.Env = append(Env(r.addr, ""), "PATH="+os.Getenv("PATH"), "HOME="+t.TempDir(), "NODE_TLS_REJECT_UNAUTHORIZED=0")
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	t.Run("curl", func(t *testing.T) {
		contains(t, run(t, "curl", "-sk", "https://good.test/a", "http://good.test/b", "http://bad.test/"), "good.test/a", "good.test/b", "policy blocked")
		contains(t, run(t, "curl", "-sk", "--socks5-hostname", r.addr, "https://good.test/c"), "hello from good.test/c")
	})
	t.Run("java", func(t *testing.T) {
		testenv.Program(t, "javac")
		source := filepath.Join(t.TempDir(), "Fetch.java")
		testenv.Must(t, os.WriteFile(source, []byte(javaFetch), 0o600))
		// Failing on the test server's certificate shows that the tunnel was made.
		contains(t, run(t, "java", source, "http://good.test/", "https://good.test/", "https://bad.test/"), "hello from good.test/", "PKIX", "policy blocked")
	})
	t.Run("node", func(t *testing.T) {
		if run(t, "node", "-p", "process.allowedNodeEnvironmentFlags.has('--use-env-proxy')") != "true\n" {
			t.Skip("this Node's fetch cannot be told to use a proxy")
		}
		script := `for (const url of process.argv.slice(1)) fetch(url).then(r => r.text()).then(console.log, () => console.log("failed", url))`
		contains(t, run(t, "node", "-e", script, "https://good.test/a", "http://good.test/b", "https://bad.test/"),
			"hello from good.test/a", "hello from good.test/b", "failed https://bad.test/")
	})
}
