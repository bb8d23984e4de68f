//go:build linux && e2e

package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"

	"golang.org/x/crypto/ssh"
)

// registryHost is an address for documentation. It is never dialled: the user's proxy, which the
// test plays, answers for it.
const registryHost = "192.0.2.10"

func archive(files map[string]string, zipped bool) []byte {
	var out bytes.Buffer // so no write can fail
	if zipped {
		w := zip.NewWriter(&out)
		for name, text := range files {
			file, _ := w.Create(name)
			_, _ = io.WriteString(file, text)
		}
		w.Close()
		return out.Bytes()
	}
	packed := gzip.NewWriter(&out)
	w := tar.NewWriter(packed)
	for name, text := range files {
		_ = w.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(text))})
		_, _ = io.WriteString(w, text)
	}
	w.Close()
	packed.Close()
	return out.Bytes()
}

// packages are the files of four registries, each with one package that knows the answer 42.
func packages() map[string][]byte {
	const base, goMod = "http://" + registryHost, "module example.org/answer\n"
	npm := archive(map[string]string{"package/package.json": `{"name": "answer", "version": "1.0.0"}`, "package/index.js": "module.exports = 42"}, false)
	npmSum := sha512.Sum512(npm)
	crate := archive(map[string]string{"answer-1.0.0/Cargo.toml": "[package]\nname = 'answer'\nversion = '1.0.0'\n", "answer-1.0.0/src/lib.rs": "pub const N: u8 = 42;"}, false)
	return map[string][]byte{
		"/hello":                                []byte("42"),
		"/go/example.org/answer/@v/list":        []byte("v1.0.0\n"),
		"/go/example.org/answer/@v/v1.0.0.info": []byte(`{"Version": "v1.0.0"}`),
		"/go/example.org/answer/@v/v1.0.0.mod":  []byte(goMod),
		"/go/example.org/answer/@v/v1.0.0.zip":  archive(map[string]string{"example.org/answer@v1.0.0/go.mod": goMod, "example.org/answer@v1.0.0/a.go": "package answer\nconst N = 42\n"}, true),
		"/npm/answer": fmt.Appendf(nil, `{"name": "answer", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "answer", "version": "1.0.0",
			"dist": {"tarball": "%s/npm/answer.tgz", "integrity": "sha512-%s"}}}}`, base, base64.StdEncoding.EncodeToString(npmSum[:])),
		"/npm/answer.tgz":              npm,
		"/cargo/config.json":           []byte(`{"dl": "` + base + `/cargo"}`),
		"/cargo/an/sw/answer":          fmt.Appendf(nil, `{"name":"answer","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256(crate)),
		"/cargo/answer/1.0.0/download": crate,
		"/python/answer/":              []byte(`<!DOCTYPE html><a href="../answer-1.0-py3-none-any.whl">answer-1.0-py3-none-any.whl</a>`),
		"/python/answer-1.0-py3-none-any.whl": archive(map[string]string{
			"answer.py": "N = 42\n", "answer-1.0.dist-info/RECORD": "",
			"answer-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n",
			"answer-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		}, true),
	}
}

// startRegistry puts the user behind a proxy of their own, with the registry and a git server at
// $R, and grants those.
func startRegistry(w *world) {
	files := packages()
	var server *httptest.Server
	server = httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if host, _, _ := strings.Cut(r.Host, ":"); host != registryHost {
			w.t.Errorf("the sandbox let a request for %s out", r.Host)
			http.NotFound(reply, r)
		} else if r.Method == http.MethodConnect {
			conn, _, _ := http.NewResponseController(reply).Hijack()
			defer conn.Close()
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			if strings.HasSuffix(r.Host, ":22") {
				serveGit(w, conn)
			} else if inner, err := net.Dial("tcp", server.Listener.Addr().String()); err == nil {
				defer inner.Close()
				go io.Copy(conn, inner) //nolint:errcheck // the client reports a failure
				_, _ = io.Copy(inner, conn)
			}
		} else if content, ok := files[r.URL.Path]; ok {
			_, _ = reply.Write(content)
		} else {
			http.NotFound(reply, r)
		}
	}))
	w.t.Cleanup(server.Close)
	w.set("R", registryHost)
	w.Env = append(w.Env, "HTTP_PROXY="+server.URL, "HTTPS_PROXY="+server.URL)
	w.flags = []string{"--allow-host", registryHost, "--allow-host", registryHost + ":22"}
}

// serveGit is an SSH server that lets anyone fetch the repository $O/served.
func serveGit(w *world, conn net.Conn) {
	_, key, _ := ed25519.GenerateKey(nil)
	signer, _ := ssh.NewSignerFromKey(key)
	config := &ssh.ServerConfig{NoClientAuth: true}
	config.AddHostKey(signer)
	_, channels, requests, err := ssh.NewServerConn(conn, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for opening := range channels {
		channel, requests, err := opening.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			if _ = request.Reply(request.Type == "exec", nil); request.Type != "exec" {
				continue
			}
			git := w.asUser(exec.Command("git", "upload-pack", "../other/served"))
			git.Stdin, git.Stdout = channel, channel
			if git.Run() == nil {
				_, _ = channel.SendRequest("exit-status", false, make([]byte, 4))
			}
			channel.Close()
		}
	}
}
