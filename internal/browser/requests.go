package browser

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"kilogo/internal/egress"
)

type pausedRequest struct {
	RequestID, ResourceType string
	Request                 struct{ URL string }
}

// decide answers a request of a page. In the sandbox, the kernel and the proxy limit the hosts
// whatever is decided here.
func (in *instance) decide(session string, paused pausedRequest) {
	answer := object{"requestId": paused.RequestID}
	address, err := url.Parse(paused.Request.URL)
	if err == nil && paused.ResourceType == "Document" {
		err = in.opts.Permit(in.shown(paused.Request.URL))
	}
	switch {
	case err != nil:
	case address.Host == in.filesHost:
		if err = in.serveFile(address, answer); err == nil {
			in.tell(session, "Fetch.fulfillRequest", answer)
			return
		}
	case address.Scheme != "http" && address.Scheme != "https":
		err = fmt.Errorf("%s: addresses are not opened", address.Scheme)
	case in.opts.Attach != "" || paused.ResourceType == "Document" && !egress.IsLoopback(address.Hostname()):
		err = in.admit(in.life, address)
	}
	if err == nil {
		in.tell(session, "Fetch.continueRequest", answer)
		return
	}
	if !strings.HasSuffix(paused.Request.URL, "/favicon.ico") {
		in.mu.Lock()
		in.notice("%.300s was not loaded: %v", paused.Request.URL, err)
		in.mu.Unlock()
	}
	in.tell(session, "Fetch.failRequest", object{"requestId": paused.RequestID, "errorReason": "BlockedByClient"})
}

//go:embed sockets.js
var socketGuard string

// closeSockets does for the user's own browser what the kernel does for one in the sandbox.
func (in *instance) closeSockets(session string) {
	script := fmt.Sprintf("%s(%q)", socketGuard, "http://"+in.filesHost)
	in.tell(session, "Page.addScriptToEvaluateOnNewDocument", object{"source": script, "runImmediately": true})
	in.tell(session, "Runtime.evaluate", object{"expression": script}) // a worker has no documents
}

// admit settles a host before the browser connects, as that would give up on a user who is slow to answer.
func (in *instance) admit(ctx context.Context, address *url.URL) error {
	in.asking.Add(1)
	defer in.asking.Add(-1)
	return in.opts.Admit(ctx, egress.Target(address))
}

// serveFile stands in for the browser's own access to files, which knows nothing of the ignore list
// and the user's rules. A page that came over HTTP cannot open a real file: URL.
func (in *instance) serveFile(address *url.URL, answer object) error {
	if strings.HasSuffix(address.Path, "/") { // as the site's server will
		address = address.JoinPath("index.html")
	}
	content, err := in.opts.ReadFile(FilePath(address))
	if err != nil {
		return err
	}
	header := func(name, value string) object { return object{"name": name, "value": value} }
	answer["responseCode"], answer["body"] = http.StatusOK, content
	answer["responseHeaders"] = []object{
		header("Content-Type", cmp.Or(mime.TypeByExtension(path.Ext(address.Path)), http.DetectContentType(content))),
		// No site may take a file in, as a script, picture or frame.
		header("Cross-Origin-Resource-Policy", "same-origin"), header("X-Frame-Options", "SAMEORIGIN"),
		header("Referrer-Policy", "same-origin"),
	}
	return nil
}

// FilePath returns the path that a file: URL names.
func FilePath(address *url.URL) string {
	if runtime.GOOS == "windows" {
		return filepath.FromSlash(strings.TrimPrefix(address.Path, "/"))
	}
	return address.Path
}

// shown returns text with files under the addresses by which the model knows them.
func (in *instance) shown(text string) string {
	return strings.ReplaceAll(text, "http://"+in.filesHost, "file://")
}

type challenge struct {
	RequestID     string
	AuthChallenge struct{ Source string }
}

func (in *instance) authenticate(session string, asked challenge) {
	response := object{"response": "CancelAuth"}
	if asked.AuthChallenge.Source == "Proxy" && in.account != nil {
		password, _ := in.account.Password()
		response = object{"response": "ProvideCredentials", "username": in.account.Username(), "password": password}
	}
	in.tell(session, "Fetch.continueWithAuth", object{"requestId": asked.RequestID, "authChallengeResponse": response})
}
