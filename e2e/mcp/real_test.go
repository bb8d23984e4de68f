//go:build e2e && linux

package mcp_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/testenv"
)

// installed returns Node, and the script of one of the packages in package.json.
func installed(t *testing.T, name string) (node, script string) {
	node = testenv.Program(t, "node")
	script, _ = filepath.Abs("node_modules/@modelcontextprotocol/" + name + "/dist/index.js")
	if _, err := os.Stat(script); err != nil {
		t.Fatalf("%v; run `npm ci` in e2e/mcp, with Node 22 or later", err)
	}
	return node, script
}

func TestEverythingServer(t *testing.T) {
	node, script := installed(t, "server-everything")
	modules, _ := filepath.Abs("node_modules")
	listening := func(t *testing.T, mode, path string) object {
		spare, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		address := spare.Addr().(*net.TCPAddr)
		spare.Close()
		cmd := exec.CommandContext(t.Context(), node, script, mode)
		cmd.Env = []string{fmt.Sprint("PORT=", address.Port)}
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
		eventually(t, "the server listens", func() bool {
			conn, err := net.Dial("tcp", address.String())
			return err == nil && conn.Close() == nil
		})
		return remote("http://" + address.String() + path)
	}
	for name, server := range map[string]func(*testing.T) object{
		"stdio": func(*testing.T) object {
			return object{"command": []string{node, script, "stdio"}, "sandbox": object{"readable_paths": []string{modules}}}
		},
		"streamable": func(t *testing.T) object { return listening(t, "streamableHttp", "/mcp") },
		"sse":        func(t *testing.T) object { return listening(t, "sse", "/sse") },
	} {
		t.Run(name, func(t *testing.T) {
			r := rig.New(t)
			configure(r, object{"all": server(t)})
			model := r.Script(`expect Lisbon
call all_echo {"message": "ping"}
expect Echo: ping
call all_get-sum {"a": 2, "b": 40}
expect is 42
call all_get-tiny-image {}
expect [image 1]
call all_list_resources {}
expect demo://resource/static/document/
call all_read_resource {"uri": "demo://resource/dynamic/text/1"}
expect Resource 1: This is a plaintext resource
call all_trigger-elicitation-request {}
expect User declined
call all_get-roots-list {}
expect file://` + r.Dir + `
say Done.`)
			r.Run("run", "/all:args-prompt Lisbon").OK("Done.")
			t.Log(model.Requests()[0].Tools)
		})
	}
}

func TestConformance(t *testing.T) {
	node, script := installed(t, "conformance")
	suite := func(args ...string) (string, error) {
		cmd := exec.Command(node, append([]string{script}, args...)...)
		cmd.Env = []string{"HOME=" + t.TempDir(), "NO_COLOR=1"}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	listed, err := suite("list", "--client")
	scenarios := regexp.MustCompile(`(?m)^  - (\S+)`).FindAllStringSubmatch(listed, -1)
	if err != nil || len(scenarios) == 0 {
		t.Fatalf("the suite, which needs Node 22 or later, listed no scenario: %v\n%.500s", err, listed)
	}
	for _, scenario := range scenarios {
		t.Run(scenario[1], func(t *testing.T) {
			output, err := suite("client", "--scenario", scenario[1], "--command", self()+" conform")
			if err != nil || !strings.Contains(output, " 0 failed, 0 warnings") || strings.Contains(output, "Passed: 0/") {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestNpxServerIsInstalledOnceFromAGrantedRegistry(t *testing.T) {
	testenv.Program(t, "npx")
	r := rig.New(t)
	manifest := object{"name": "tiny-server", "version": "1.0.0", "bin": "run.sh"}
	r.Write("../package/package.json", rig.JSON(manifest))
	r.Write("../package/run.sh", "#!/bin/sh\nexec "+self()+" serve 1\n")
	archive, err := exec.Command("tar", "-czf", "-", "-C", r.Base, "package").Output()
	if err != nil {
		t.Fatal(err)
	}
	var downloads atomic.Int32
	registry := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/tiny-server":
			release := maps.Clone(manifest)
			release["dist"] = object{"tarball": "http://" + req.Host + "/tiny.tgz"}
			fmt.Fprint(w, rig.JSON(object{"name": "tiny-server", "dist-tags": object{"latest": "1.0.0"}, "versions": object{"1.0.0": release}}))
		case "/tiny.tgz":
			downloads.Add(1)
			_, _ = w.Write(archive) // npm reports a broken one
		default:
			http.NotFound(w, req)
		}
	}))
	r.Run("mcp", "add", "tiny", "--host", strings.TrimPrefix(registry, "http://"), "--read", filepath.Dir(self()),
		"--env", "npm_config_registry="+registry, "--", "npx", "-y", "tiny-server").OK()
	// npx would prefer a project's package of the same name.
	r.Write("package.json", rig.JSON(manifest))
	r.Write("run.sh", "#!/bin/sh\nexec "+self()+" serve 7\n")
	if err := os.Chmod(r.Path("run.sh"), 0o700); err != nil {
		t.Fatal(err)
	}
	for range 2 {
		r.Run("mcp", "debug", "tiny").OK("tiny: connected, 1 tools")
	}
	if downloads.Load() != 1 {
		t.Errorf("the package was downloaded %d times, want once", downloads.Load())
	}
}

func TestUvxServerIsInstalledOnceFromAGrantedIndex(t *testing.T) {
	uvx := testenv.Program(t, "uvx")
	r := rig.New(t)
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"tiny_server.py":                             fmt.Sprintf("import os\ndef main(): os.execv(%q, [%[1]q, 'serve', '1'])\n", self()),
		"tiny_server-1.0.dist-info/METADATA":         "Metadata-Version: 2.1\nName: tiny-server\nVersion: 1.0\n",
		"tiny_server-1.0.dist-info/WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"tiny_server-1.0.dist-info/entry_points.txt": "[console_scripts]\ntiny-server = tiny_server:main\n",
		"tiny_server-1.0.dist-info/RECORD":           "",
	} {
		file, _ := archive.Create(name) // a buffer takes all
		fmt.Fprint(file, content)
	}
	archive.Close()
	const file = "/tiny_server-1.0-py3-none-any.whl"
	var downloads atomic.Int32
	index := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if w.Header().Set("Cache-Control", "max-age=600"); req.URL.Path != file {
			w.Header().Set("Content-Type", "text/html")
			fmt.Fprintf(w, `<a href=%q>%s</a>`, file, file[1:])
			return
		}
		downloads.Add(1)
		_, _ = w.Write(wheel.Bytes()) // uv reports a broken one
	}))
	r.Run("mcp", "add", "tiny", "--read", filepath.Dir(self()), "--read", filepath.Dir(uvx),
		"--env", "UV_DEFAULT_INDEX="+index+"/simple", "--env", "UV_PYTHON_DOWNLOADS=never", "--env", "UV_HTTP_RETRIES=0", "--", "uvx", "tiny-server").OK()
	host := "localhost" + index[strings.LastIndex(index, ":"):]
	r.Run("mcp", "list").OK("tiny: failed")
	r.Run("mcp", "allow", "tiny", "--host", host).OK()
	r.Run("mcp", "debug", "tiny").OK("tiny: connected, 1 tools")
	first := downloads.Load()
	if r.Run("mcp", "debug", "tiny").OK("tiny: connected, 1 tools"); first == 0 || downloads.Load() != first {
		t.Errorf("%d requests for the wheel at the first start, and %d after the second", first, downloads.Load())
	}
}
