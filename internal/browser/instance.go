package browser

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	startLimit = time.Minute
	maxTabs    = 8
)

var (
	errTimeout = errors.New("timeout")
	errCrashed = errors.New("the page has crashed, perhaps for lack of memory; navigate again to get a new one")
	errStuck   = errors.New("the page does not respond, so the browser was closed; navigate again to start a new one")
)

// instance is a browser that is running.
type instance struct {
	*devtools
	opts      Options
	life      context.Context
	end       context.CancelFunc
	contextID string        // empty in the user's own browser
	filesHost string        // the name under which pages see files
	account   *url.Userinfo // for the proxy
	asking    atomic.Int32  // how many requests wait for a decision on their host

	mu            sync.Mutex
	tabs          []*tab          // the last is the current one
	sessions      map[string]*tab // also those of a tab's frames and workers
	width, height int
	answer        *string
	lastRef       int
	journal
}

// tab is one page and its history. The instance's lock guards it.
type tab struct {
	id, session string
	life        context.Context
	end         context.CancelCauseFunc

	url      string
	status   int
	loading  bool
	active   time.Time // when a request last began or ended
	requests map[string]request
	frames   map[string]bool
	refs     map[int]int // by node
	snapshot string      // as the model last saw it
}

func start(ctx context.Context, opts Options) (*instance, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, errors.New("it did not answer within a minute"))
	defer cancel()
	in := &instance{opts: opts, sessions: map[string]*tab{}, width: 1280, height: 800}
	in.filesHost = "files-" + strings.ToLower(rand.Text()[:16]) + ".localhost"
	var link transport
	var err error
	complaints := func() string { return "" }
	if opts.Attach == "" {
		link, complaints, err = opts.launch(ctx, in.filesHost)
	} else if link, err = attach(ctx, opts.Attach); err != nil {
		err = fmt.Errorf("cannot attach to the Chrome that browser.attach names: %w. The user must start it with --remote-debugging-port and --user-data-dir", err)
	}
	if err != nil {
		return nil, err
	}
	in.devtools = newDevtools(link)
	in.life, in.end = context.WithCancel(context.Background())
	go in.serve(in.handle)
	if err := in.setUp(ctx); err != nil {
		if errors.Is(err, errGone) {
			err = errors.New("it ended at once")
		}
		err = errors.Join(err, in.stop())
		return nil, fmt.Errorf("the browser cannot start: %w. The user can name another in browser.path; a Snap or Flatpak does not run in the sandbox\n%s", err, lastLines(complaints()))
	}
	return in, nil
}

func (in *instance) setUp(ctx context.Context) error {
	downloads := object{"behavior": "deny", "eventsEnabled": true}
	if in.opts.Attach == "" {
		route, err := in.route()
		var created struct{ BrowserContextID string }
		if err == nil {
			err = in.call(ctx, "", "Target.createBrowserContext", route, &created)
		}
		if err != nil {
			return err
		}
		in.contextID, downloads["browserContextId"] = created.BrowserContextID, created.BrowserContextID
	}
	if err := in.call(ctx, "", "Browser.setDownloadBehavior", downloads, nil); err != nil {
		return err
	}
	// A pop-up waits until it is set up, so that its first request is checked too.
	return in.call(ctx, "", "Target.setAutoAttach", object{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true, "filter": []object{{"type": "page"}}}, nil)
}

func (in *instance) route() (object, error) {
	address, except := in.opts.Proxy()
	if address == "" {
		return object{"proxyServer": "direct://"}, nil
	}
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	proxy, err := url.Parse(address)
	if err != nil {
		return nil, errors.New("HTTPS_PROXY is not a URL")
	}
	in.account = proxy.User
	return object{"proxyServer": strings.TrimSuffix(proxy.Scheme, "h") + "://" + proxy.Host, "proxyBypassList": except}, nil
}

func (in *instance) stop() error {
	in.end()
	if in.opts.Attach != "" {
		ctx, cancel := context.WithTimeout(context.Background(), exitGrace)
		defer cancel()
		in.mu.Lock()
		tabs := slices.Clone(in.tabs)
		in.mu.Unlock()
		for _, t := range tabs {
			_ = in.call(ctx, "", "Target.closeTarget", object{"targetId": t.id}, nil) // the user may have been first
		}
	}
	return in.close()
}

func (in *instance) openTab(ctx context.Context) error {
	params := object{"url": "about:blank"}
	if in.contextID != "" {
		params["browserContextId"] = in.contextID
	}
	var opened struct{ TargetID, SessionID string }
	err := in.call(ctx, "", "Target.createTarget", params, &opened)
	if err == nil {
		err = in.call(ctx, "", "Target.attachToTarget", object{"targetId": opened.TargetID, "flatten": true}, &opened)
	}
	if err != nil {
		return err
	}
	in.mu.Lock()
	in.adopt(opened.TargetID, opened.SessionID)
	in.mu.Unlock()
	// Once this is answered the tab is set up. A navigation could otherwise overtake that.
	return in.call(ctx, opened.SessionID, "Page.getFrameTree", nil, nil)
}

// adopt makes a target the current tab. The caller has the lock.
func (in *instance) adopt(id, session string) {
	t := &tab{id: id, session: session, url: "about:blank", active: time.Now(), requests: map[string]request{}, frames: map[string]bool{id: true}, refs: map[int]int{}}
	t.life, t.end = context.WithCancelCause(context.Background())
	in.tabs = append(in.tabs, t)
	in.tell(session, "Page.setInterceptFileChooserDialog", object{"enabled": true})
	in.tell(session, "Emulation.setDeviceMetricsOverride", in.metrics())
	in.tell(session, "Emulation.setFocusEmulationEnabled", object{"enabled": true})
	in.watch(t, session)
}

// watch follows a tab, or a frame or worker of it that has a process of its own. Commands to a
// waiting target are answered only once it runs, so none is waited for.
func (in *instance) watch(t *tab, session string) {
	in.sessions[session] = t
	for _, domain := range []string{"Page", "Runtime", "Log", "Network", "Inspector"} {
		in.tell(session, domain+".enable", nil)
	}
	in.tell(session, "Network.setCacheDisabled", object{"cacheDisabled": true}) // an edit must show after a reload
	in.tell(session, "Network.setBypassServiceWorker", object{"bypass": true})
	in.tell(session, "Fetch.enable", object{"handleAuthRequests": true, "patterns": []object{{"urlPattern": "*"}}})
	if in.opts.Attach != "" {
		in.closeSockets(session)
	}
	in.tell(session, "Target.setAutoAttach", object{"autoAttach": true, "waitForDebuggerOnStart": true, "flatten": true})
	in.tell(session, "Runtime.runIfWaitingForDebugger", nil)
}

func (in *instance) metrics() object {
	return object{"width": in.width, "height": in.height, "deviceScaleFactor": 1, "mobile": false}
}

// drop forgets a tab. The caller has the lock.
func (in *instance) drop(t *tab, why error) {
	t.end(why)
	in.tabs = slices.DeleteFunc(in.tabs, func(each *tab) bool { return each == t })
	for session, owner := range in.sessions {
		if owner == t {
			delete(in.sessions, session)
		}
	}
}

func (in *instance) current() *tab {
	in.mu.Lock()
	defer in.mu.Unlock()
	if len(in.tabs) == 0 {
		return nil
	}
	return in.tabs[len(in.tabs)-1]
}

func (in *instance) address() string {
	t := in.current()
	if t == nil {
		return ""
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.shown(t.url)
}

func (in *instance) do(ctx context.Context, call Call, act func(context.Context, *Page) error) error {
	in.setAnswer(call.Answer)
	defer in.setAnswer(nil)
	bounded, cancel := in.withTimeout(ctx, call.Timeout)
	defer cancel()
	if in.current() == nil && call.Opens {
		if err := in.openTab(bounded); errors.Is(err, errTimeout) {
			return errStuck
		} else if err != nil {
			return err
		}
	}
	page := &Page{in: in, tab: in.current(), patience: call.Timeout / 2}
	if page.tab == nil {
		return errNoPage
	}
	err := act(bounded, page)
	if errors.Is(err, errTimeout) {
		return page.rescue(ctx, call.Timeout)
	}
	if ctx.Err() != nil {
		in.tell(page.tab.session, "Page.stopLoading", nil)
	}
	return err
}

func (in *instance) setAnswer(answer *string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.answer = answer
}

// withTimeout does not count the time that the user takes to decide on a host.
func (in *instance) withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		since := time.Now()
		_ = poll(ctx, func() bool { // its error says that ctx has ended already
			if in.asking.Load() > 0 {
				since = time.Now()
			}
			return time.Since(since) > limit
		})
		cancel(errTimeout)
	}()
	return ctx, func() { cancel(nil) }
}
