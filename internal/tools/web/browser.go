package web

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"kilogo/internal/browser"
	"kilogo/internal/picture"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/workspace"
)

//go:embed browser.md
var browserDoc string

type browserArgs struct {
	Action   string  `json:"action" enum:"navigate,reload,back,click,hover,type,press,scroll,resize,snapshot,screenshot,console,evaluate,close"`
	URL      string  `json:"url,omitempty"`
	Ref      string  `json:"ref,omitempty"`
	X        *int    `json:"x,omitempty"`
	Y        *int    `json:"y,omitempty"`
	Text     *string `json:"text,omitempty"`
	FullPage bool    `json:"fullPage,omitempty"`
	Dialog   *string `json:"dialog,omitempty" desc:"Accept a confirm or prompt that this action causes, with this answer. Otherwise it is dismissed"`
	Timeout  int     `json:"timeout,omitempty" desc:"Seconds, at most 120"`
}

// Driver is what the browser tool acts through.
type Driver struct {
	Browser   *browser.Browser
	Workspace *workspace.Dir
	Output    Output
	Images    picture.Limits
	// Allows reports whether the rules let these go ahead without a question.
	Allows  func(needs ...policy.Access) bool
	AsUser  bool // the browser is the user's own
	Watched bool // somebody may be looking, so each step is pictured
}

// step is one call.
type step struct {
	browserArgs
	address *url.URL // to navigate to
	subject string   // the address that the call was admitted for
	title   string
	// act returns what the model asked to know, if anything.
	act func(context.Context, *browser.Page) (string, error)
}

// Browser returns the tool that drives a browser.
func Browser(d Driver) tool.Tool {
	return tool.Forward("browser", browserDoc, func(a browserArgs) (tool.Invocation, error) {
		s := &step{browserArgs: a, title: a.Action}
		if err := d.plan(s); err != nil {
			return tool.Invocation{}, err
		}
		if s.subject = cmp.Or(d.Browser.Address(), "about:blank"); s.address != nil {
			s.subject = s.address.String()
		}
		needs := d.needs(s.subject)
		if s.address != nil && s.address.Scheme == "file" {
			needs = append(needs, policy.Read(browser.FilePath(s.address)))
		}
		if a.Action == "close" {
			needs = nil
		}
		return tool.Invocation{Needs: needs, Run: func(ctx context.Context) (tool.Result, error) { return d.run(ctx, s) }}, nil
	})
}

func (d Driver) needs(address string) []policy.Access {
	if d.AsUser {
		return []policy.Access{policy.Browse(address), policy.BrowseAsUser(address)}
	}
	return []policy.Access{policy.Browse(address)}
}

// strayed reports whether a link, redirect or script has led to a page that the call was not admitted
// for. The user's yes covers the site that they were asked about.
func (d Driver) strayed(s *step, address string) bool {
	return address != "" && !d.Allows(d.needs(address)...) && (policy.Site(address) != policy.Site(s.subject) || d.Allows(d.needs(s.subject)...))
}

// plan checks a step's arguments, and says what it does.
func (d Driver) plan(s *step) (err error) {
	does := func(act func(context.Context, *browser.Page) error) {
		s.act = func(ctx context.Context, p *browser.Page) (string, error) { return "", act(ctx, p) }
	}
	var target *browser.Target
	if s.Ref != "" {
		target, s.title = &browser.Target{Ref: s.Ref}, s.title+" "+s.Ref
	} else if s.X != nil && s.Y != nil {
		target, s.title = &browser.Target{X: float64(*s.X), Y: float64(*s.Y)}, fmt.Sprintf("%s %d,%d", s.title, *s.X, *s.Y)
	}
	text := *cmp.Or(s.Text, new(""))
	if text != "" {
		s.title += fmt.Sprintf(" %.80s", strings.Join(strings.Fields(text), " "))
	}
	pointing := s.Action == "click" || s.Action == "hover"
	if pointing && target == nil && strings.TrimSpace(text) != "" {
		target = &browser.Target{Text: text}
	}
	switch {
	case s.URL != "" && s.Action != "navigate":
		return errors.New("only navigate takes a url; the other actions work on the page that is open")
	case pointing && target == nil:
		return fmt.Errorf("%s needs ref, text, or x and y", s.Action)
	case s.Text == nil && (s.Action == "type" || s.Action == "press" || s.Action == "evaluate"):
		return fmt.Errorf("%s needs text", s.Action)
	}
	switch s.Action {
	case "navigate":
		if s.address, err = d.locate(s.URL); err == nil {
			s.title = "navigate " + s.address.Redacted()
		}
		does(func(ctx context.Context, p *browser.Page) error { return p.Navigate(ctx, s.address) })
	case "reload":
		does(func(ctx context.Context, p *browser.Page) error { return p.Reload(ctx) })
	case "back":
		does(func(ctx context.Context, p *browser.Page) error { return p.Back(ctx) })
	case "click":
		does(func(ctx context.Context, p *browser.Page) error { return p.Click(ctx, *target) })
	case "hover":
		does(func(ctx context.Context, p *browser.Page) error { return p.Hover(ctx, *target) })
	case "type":
		if target != nil && s.Ref == "" {
			return errors.New("type takes a ref; for a field that has none, click it first")
		}
		does(func(ctx context.Context, p *browser.Page) error { return p.Type(ctx, s.Ref, text) })
	case "press":
		if target != nil {
			return errors.New("press acts where the focus is; click the element first")
		}
		does(func(ctx context.Context, p *browser.Page) error { return p.Press(ctx, text) })
	case "scroll":
		by, known := map[string][2]float64{"down": {0, 1}, "up": {0, -1}, "right": {1, 0}, "left": {-1, 0}}[cmp.Or(text, "down")]
		if !known {
			return errors.New("scroll needs text to be down, up, left or right")
		}
		does(func(ctx context.Context, p *browser.Page) error { return p.Scroll(ctx, target, by[0], by[1]) })
	case "resize":
		if s.X == nil || s.Y == nil || min(*s.X, *s.Y) < 100 || max(*s.X, *s.Y) > browser.MaxSide {
			return fmt.Errorf("resize needs x and y, from 100 to %d", browser.MaxSide)
		}
		does(func(ctx context.Context, p *browser.Page) error { return p.Resize(ctx, *s.X, *s.Y) })
	case "evaluate":
		if d.AsUser {
			return errors.New("evaluate is not available in the user's own browser, where a script could read their sign-ins")
		}
		s.act = func(ctx context.Context, p *browser.Page) (string, error) {
			value, err := p.Evaluate(ctx, text)
			return "Value: " + value, err
		}
	default: // these only look
		does(func(context.Context, *browser.Page) error { return nil })
	}
	return err
}

// locate reads a URL, or a path as a file: URL.
func (d Driver) locate(text string) (*url.URL, error) {
	text = strings.TrimSpace(text)
	address, err := url.Parse(text)
	switch {
	case text == "":
		return nil, errors.New("navigate needs url")
	case err == nil && address.Scheme == "file" && address.Path != "" && (address.Host == "" || address.Host == "localhost"):
		address.Host = ""
		return address, nil
	case !strings.Contains(text, ":") || filepath.IsAbs(text):
		return &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(d.Workspace.Abs(text)), "/")}, nil
	}
	return parseURL(text)
}
