package browser

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"
)

const (
	// A page has settled once no request has begun or ended for this long.
	quietTime = 200 * time.Millisecond
	// A request that takes longer is thought to be a long poll, and a page that never rests is left to it.
	longRequest = 3 * time.Second
	// MaxSide is the most pixels a side of the window or of a screenshot has.
	MaxSide = 4000
)

// Page is the current tab, for the length of one call.
type Page struct {
	in       *instance
	tab      *tab
	patience time.Duration // for a page that keeps loading
}

func (p *Page) call(ctx context.Context, method string, params object, out any) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.tab.life, func() { cancel(context.Cause(p.tab.life)) })()
	return p.in.call(ctx, p.tab.session, method, params, out)
}

// run sends a command that runs script, and returns the script's value or exception.
func (p *Page) run(ctx context.Context, method string, params object) (value, error) {
	var outcome struct {
		Result           value
		ExceptionDetails *exception
	}
	params["awaitPromise"] = true
	if err := p.call(ctx, method, params, &outcome); err != nil {
		return value{}, err
	}
	if outcome.ExceptionDetails != nil {
		return value{}, outcome.ExceptionDetails
	}
	return outcome.Result, nil
}

func (p *Page) read(ctx context.Context, expression string, out any) error {
	result, err := p.run(ctx, "Runtime.evaluate", object{"expression": expression, "returnByValue": true})
	if err != nil {
		return err
	}
	return json.Unmarshal(result.Value, out)
}

// Evaluate runs script in the page, as the console does, and returns its value.
func (p *Page) Evaluate(ctx context.Context, script string) (string, error) {
	result, err := p.run(ctx, "Runtime.evaluate", object{"expression": script, "replMode": true, "userGesture": true})
	if err == nil && result.Subtype == "promise" {
		result, err = p.run(ctx, "Runtime.awaitPromise", object{"promiseObjectId": result.ObjectID})
	}
	if err != nil {
		return "", err
	}
	if result.Type == "object" && (result.Subtype == "" || result.Subtype == "array") {
		// A value that JSON cannot hold keeps its description.
		if encoded, err := p.callOn(ctx, result.ObjectID, "function() { return JSON.stringify(this) }"); err == nil {
			result = encoded
		}
	}
	return p.in.shown(result.String()), nil
}

// Navigate opens an http, https or file URL.
func (p *Page) Navigate(ctx context.Context, address *url.URL) error {
	target := *address
	switch target.Scheme {
	case "file":
		target.Scheme, target.Host, target.OmitHost = "http", p.in.filesHost, false
	case "http", "https":
	default:
		return fmt.Errorf("%s: addresses are not opened", target.Scheme)
	}
	var outcome struct {
		ErrorText  string
		IsDownload bool
	}
	if err := p.call(ctx, "Page.navigate", object{"url": target.String()}, &outcome); err != nil {
		return err
	}
	// An error status with no content is a page too.
	if outcome.ErrorText != "" && !outcome.IsDownload && outcome.ErrorText != "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return fmt.Errorf("cannot open %s: %s", address.Redacted(), outcome.ErrorText)
	}
	return nil
}

// Address returns the URL of the tab that is current now.
func (p *Page) Address() string { return p.in.address() }

// Reload loads the page again.
func (p *Page) Reload(ctx context.Context) error { return p.call(ctx, "Page.reload", nil, nil) }

// Back goes to the page before.
func (p *Page) Back(ctx context.Context) error {
	var history struct {
		CurrentIndex int
		Entries      []struct {
			ID  int
			URL string
		}
	}
	if err := p.call(ctx, "Page.getNavigationHistory", nil, &history); err != nil {
		return err
	}
	i := history.CurrentIndex - 1
	if i < 0 || i >= len(history.Entries) || history.Entries[i].URL == "about:blank" {
		return errors.New("this tab has no earlier page")
	}
	return p.call(ctx, "Page.navigateToHistoryEntry", object{"entryId": history.Entries[i].ID}, nil)
}

// Resize sets the size of the window, also for later tabs.
func (p *Page) Resize(ctx context.Context, width, height int) error {
	p.in.mu.Lock()
	p.in.width, p.in.height = width, height
	metrics := p.in.metrics()
	p.in.mu.Unlock()
	return p.call(ctx, "Emulation.setDeviceMetricsOverride", metrics, nil)
}

// CloseTab closes the tab, unless it is the only one, and reports whether it did.
func (p *Page) CloseTab() bool {
	p.in.mu.Lock()
	defer p.in.mu.Unlock()
	if len(p.in.tabs) < 2 {
		return false
	}
	p.in.tell("", "Target.closeTarget", object{"targetId": p.tab.id})
	p.in.drop(p.tab, errTabClosed)
	return true
}

// State is where a page stands.
type State struct {
	URL, Title string
	Status     int // of HTTP; 0 if not known
	Loading    bool
	// In pixels: how far it is scrolled, how much of it shows, and how much there is.
	Top, Window, Height float64
}

// Settle waits for the effects of an action, and moves on to the tab that is current by then.
func (p *Page) Settle(ctx context.Context) (State, error) {
	for {
		if err := p.await(ctx); err != nil {
			return State{}, err
		}
		var state State
		err := p.read(ctx, "({title: String(document.title).slice(0, 300), top: scrollY, window: innerHeight, height: document.documentElement?.scrollHeight})", &state)
		// A page that moves on by itself takes the question with it.
		if _, overtaken := errors.AsType[*refusal](err); overtaken || errors.Is(err, errTabClosed) {
			continue
		}
		p.in.mu.Lock()
		defer p.in.mu.Unlock()
		state.URL, state.Title, state.Status, state.Loading = p.in.shown(brief(p.tab.url)), p.in.shown(state.Title), p.tab.status, p.tab.loading
		return state, err
	}
}

func (p *Page) await(ctx context.Context) error {
	began, loaded := time.Now(), time.Now()
	var failure error
	err := poll(ctx, func() bool {
		next := p.in.current()
		switch cause := context.Cause(p.tab.life); {
		case p.in.isGone():
			failure = errGone
		case errors.Is(cause, errCrashed), next == nil:
			failure = cause
		}
		if failure != nil {
			return true
		}
		p.tab = next
		p.in.mu.Lock()
		defer p.in.mu.Unlock()
		if p.in.asking.Load() > 0 {
			began = time.Now()
		}
		if p.tab.loading {
			loaded = time.Now()
			return time.Since(began) > p.patience
		}
		busy := time.Since(began) < quietTime || time.Since(p.tab.active) < quietTime
		for _, sent := range p.tab.requests {
			busy = busy || time.Since(sent.began) < longRequest
		}
		return !busy || time.Since(loaded) > min(longRequest, p.patience/2)
	})
	return errors.Join(err, failure)
}

// rescue tries to get back a page that has used up its time, and says what was wrong with it.
func (p *Page) rescue(ctx context.Context, limit time.Duration) error {
	answers := func(within time.Duration) bool {
		ctx, cancel := context.WithTimeout(ctx, within)
		defer cancel()
		return p.read(ctx, "1", new(int)) == nil
	}
	p.in.tell(p.tab.session, "Page.stopLoading", nil)
	if answers(2 * time.Second) {
		return fmt.Errorf("no answer came within %.0f s, so loading was stopped; check the server, or pass a longer timeout", limit.Seconds())
	}
	p.in.tell(p.tab.session, "Runtime.terminateExecution", nil)
	if answers(5 * time.Second) {
		return fmt.Errorf("a script kept the page busy for over %.0f s and was stopped; look for an endless loop", limit.Seconds())
	}
	return errStuck
}

// HTML returns the document as it is now.
func (p *Page) HTML(ctx context.Context) (source string, err error) {
	const most = 10 << 20
	if err = p.read(ctx, fmt.Sprintf("document.documentElement.outerHTML.slice(0, %d)", most+1), &source); len(source) > most {
		return "", fmt.Errorf("the rendered page is over %d MiB; take what you need from it with the browser tool", most>>20)
	}
	return source, err
}

// Screenshot returns a PNG of the window or, up to MaxSide, of the whole page. A large one is a JPEG.
func (p *Page) Screenshot(ctx context.Context, whole bool) (image []byte, err error) {
	params := object{"format": "png"}
	if whole {
		var layout struct {
			CSSContentSize struct{ Width, Height float64 }
		}
		if err := p.call(ctx, "Page.getLayoutMetrics", nil, &layout); err != nil {
			return nil, err
		}
		size := layout.CSSContentSize
		params["clip"] = object{"x": 0, "y": 0, "width": min(size.Width, MaxSide), "height": min(size.Height, MaxSide), "scale": 1}
		params["captureBeyondViewport"] = true
	}
	if image, err = p.capture(ctx, params); len(image) > 1<<20 {
		params["format"], params["quality"] = "jpeg", 75
		return p.capture(ctx, params)
	}
	return image, err
}

// Glance returns a small WebP of the window, for the user to follow along.
func (p *Page) Glance(ctx context.Context) ([]byte, error) {
	return p.capture(ctx, object{"format": "webp", "quality": 60})
}

func (p *Page) capture(ctx context.Context, params object) ([]byte, error) {
	p.in.tell(p.tab.session, "Page.bringToFront", nil) // a tab behind another is not drawn
	var shot struct{ Data []byte }
	err := p.call(ctx, "Page.captureScreenshot", params, &shot)
	return shot.Data, err
}
