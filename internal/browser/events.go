package browser

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const maxRequests = 4096

// request is one that has not ended.
type request struct {
	method, url string
	began       time.Time
}

// on calls handle with an event's parameters. One that does not fit is not of the protocol that we know.
func on[P any](m message, handle func(P)) {
	var params P
	if json.Unmarshal(m.Params, &params) == nil {
		handle(params)
	}
}

func (in *instance) handle(m message) {
	in.mu.Lock()
	defer in.mu.Unlock()
	t := in.sessions[m.SessionID]
	domain, _, _ := strings.Cut(m.Method, ".")
	switch {
	case domain == "Target" || domain == "Browser":
		in.onTarget(t, m)
	case t == nil:
	case domain == "Page" || domain == "Inspector":
		in.onPage(t, m)
	case domain == "Network":
		in.onNetwork(t, m)
	case m.Method == "Fetch.requestPaused":
		on(m, func(paused pausedRequest) { go in.decide(m.SessionID, paused) })
	case m.Method == "Fetch.authRequired":
		on(m, func(asked challenge) { in.authenticate(m.SessionID, asked) })
	default:
		in.onConsole(m)
	}
}

type targetEvent struct {
	SessionID          string
	WaitingForDebugger bool
	TargetInfo         struct{ TargetID, OpenerID string }
	FrameID, URL       string // of a download
}

func (in *instance) onTarget(parent *tab, m message) {
	on(m, func(e targetEvent) {
		has := func(frame string) bool {
			return slices.ContainsFunc(in.tabs, func(t *tab) bool { return t.frames[frame] })
		}
		switch attached := m.Method == "Target.attachedToTarget"; {
		case attached && parent != nil:
			parent.frames[e.TargetInfo.TargetID] = true
			in.watch(parent, e.SessionID)
		case attached && has(e.TargetInfo.OpenerID) && len(in.tabs) >= maxTabs:
			in.notice("A pop-up was closed, because %d tabs are open.", maxTabs)
			in.tell("", "Target.closeTarget", object{"targetId": e.TargetInfo.TargetID})
			in.tell(e.SessionID, "Runtime.runIfWaitingForDebugger", nil)
		case attached && has(e.TargetInfo.OpenerID):
			in.notice("The page opened a new tab, which is now the current one; the action close goes back.")
			in.adopt(e.TargetInfo.TargetID, e.SessionID)
		case attached && e.WaitingForDebugger: // the user's, or one that openTab is about to take
			in.tell(e.SessionID, "Runtime.runIfWaitingForDebugger", nil)
			in.tell("", "Target.detachFromTarget", object{"sessionId": e.SessionID})
		case m.Method == "Target.detachedFromTarget":
			if t := in.sessions[e.SessionID]; t != nil && t.session == e.SessionID {
				in.notice("The tab of %s has closed.", t.url)
				in.drop(t, errTabClosed)
			}
			delete(in.sessions, e.SessionID)
		case m.Method == "Browser.downloadWillBegin" && has(e.FrameID):
			in.notice("The download of %s was refused; get files with webfetch or a command.", e.URL)
		}
	})
}

var errTabClosed = errors.New("the tab has closed")

type pageEvent struct {
	FrameID, URL                 string
	Frame                        struct{ ID, URL, URLFragment, UnreachableURL string }
	Type, Message, DefaultPrompt string // of a dialog
}

func (in *instance) onPage(t *tab, m message) {
	on(m, func(e pageEvent) {
		switch main := cmp.Or(e.FrameID, e.Frame.ID) == t.id; {
		case m.Method == "Page.javascriptDialogOpening":
			in.answerDialog(m.SessionID, e)
		case m.Method == "Page.fileChooserOpened":
			in.notice("The page asked for a file, which this tool cannot give.")
		case m.Method == "Inspector.targetCrashed" && m.SessionID == t.session:
			in.notice("The tab of %s has crashed.", t.url)
			in.tell("", "Target.closeTarget", object{"targetId": t.id})
			in.drop(t, errCrashed)
		case m.Method == "Page.frameAttached":
			t.frames[e.FrameID] = true
		case !main && m.Method == "Page.frameDetached":
			delete(t.frames, e.FrameID)
		case !main:
		case m.Method == "Page.frameStartedLoading", m.Method == "Page.frameStoppedLoading":
			t.loading, t.active = m.Method == "Page.frameStartedLoading", time.Now()
		case m.Method == "Page.frameNavigated":
			t.url, t.snapshot = cmp.Or(e.Frame.UnreachableURL, e.Frame.URL+e.Frame.URLFragment), ""
			clear(t.refs)
		case m.Method == "Page.navigatedWithinDocument":
			t.url = e.URL
		}
	})
}

// answerDialog does so at once, since an open dialog stops the page.
func (in *instance) answerDialog(session string, dialog pageEvent) {
	answer := object{"accept": true}
	switch {
	case dialog.Type == "beforeunload":
	case dialog.Type == "alert":
		in.notice("The page showed the alert %q.", dialog.Message)
	case in.answer != nil:
		answer["promptText"] = *in.answer
		in.notice("The page asked %q, which was accepted.", dialog.Message)
	default:
		answer["accept"] = false
		in.notice("The page asked %q, which was dismissed. To accept, repeat the action with dialog set.", dialog.Message)
	}
	in.tell(session, "Page.handleJavaScriptDialog", answer)
}

type networkEvent struct {
	RequestID, Type, FrameID string
	Request                  struct{ Method, URL string }
	Response                 struct{ Status int }
	ErrorText, BlockedReason string
	Canceled                 bool
}

func (in *instance) onNetwork(t *tab, m message) {
	on(m, func(e networkEvent) {
		sent, known := t.requests[e.RequestID]
		failed := func(how string) {
			// The browser asks for an icon by itself.
			if known && !strings.HasSuffix(sent.url, "/favicon.ico") {
				in.log(problem, fmt.Sprintf("failed request: %s %.300s: %s", sent.method, sent.url, how))
			}
		}
		switch m.Method {
		case "Network.requestWillBeSent":
			if len(t.requests) >= maxRequests {
				clear(t.requests) // those of a page that is left are not always reported as ended
			}
			if e.Type == "Document" && e.FrameID == t.id {
				t.status = 0
			}
			t.requests[e.RequestID], t.active = request{e.Request.Method, brief(e.Request.URL), time.Now()}, time.Now()
		case "Network.responseReceived":
			if e.Type == "Document" && e.FrameID == t.id {
				t.status = e.Response.Status
			}
			if e.Response.Status >= 400 {
				failed(fmt.Sprint("HTTP ", e.Response.Status))
				delete(t.requests, e.RequestID)
			} else if e.Type == "EventSource" || e.Type == "Media" {
				delete(t.requests, e.RequestID) // it stays open
			}
		case "Network.loadingFailed":
			if !e.Canceled && e.BlockedReason != "inspector" { // decide has said why
				failed(strings.TrimSpace(e.ErrorText + " " + e.BlockedReason))
			}
			fallthrough
		case "Network.loadingFinished":
			delete(t.requests, e.RequestID)
			t.active = time.Now()
		}
	})
}
