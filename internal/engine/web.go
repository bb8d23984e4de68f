package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"

	"kilogo/internal/browser"
	"kilogo/internal/config"
	"kilogo/internal/confine"
	"kilogo/internal/egress"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
	"kilogo/internal/tools/web"
	"kilogo/internal/websearch"
)

// maxPageFile bounds a file that the browser is given.
const maxPageFile = 32 << 20

// ownBrowser is an agent's browser, with what it was made for.
type ownBrowser struct {
	*browser.Browser
	box      *confine.Sandbox
	settings config.Browser
}

// webTools returns those of webfetch, websearch and browser that the rules leave some use for.
func (t *turn) webTools() (offered, rare []tool.Tool, overview string) {
	here, output := t.here, web.Output{Limits: t.limits(), Spill: t.here.sandboxes.spill}
	box := here.commands.Load()
	if t.rules.offers("webfetch") {
		offered = append(offered, web.Fetch(web.Fetcher{
			Workspace: here.workspace, Output: output, Media: t.media(), AdmitHost: box.Admit, Admit: t.admit,
			NewBrowser: func() *browser.Browser { return browser.New(here.browserOptions(t.cfg, policy.Fetch, policy.Browse)) },
		}))
	}
	if t.rules.offers("websearch") {
		if service, err := websearch.New(t.cfg); err != nil {
			t.warn("there is no web search: " + err.Error())
		} else if service != nil {
			offered = append(offered, web.Search(service, output))
		}
	}
	// A browser in the sandbox of another agent would have that agent's rights.
	if old := here.browser; old.box != box || old.settings != t.cfg.Browser || !t.rules.offers("browser") {
		if err := here.closeBrowser(); err != nil {
			t.warn(err.Error())
		}
		options := here.browserOptions(t.cfg, policy.Browse)
		if options.Attach = t.cfg.Browser.Attach; options.Attach != "" {
			options.Permit = here.permit(policy.Browse, policy.BrowseAsUser)
		}
		here.browser = ownBrowser{browser.New(options), box, t.cfg.Browser}
	}
	if t.rules.offers("browser") {
		overview = "; browser (try out a page: click, type, screenshot, console errors)"
		rare = append(rare, web.Browser(web.Driver{
			Browser: here.browser.Browser, Workspace: here.workspace, Output: output, Images: t.media().Limits,
			Allows: func(needs ...policy.Access) bool { return t.rules.decide(needs...).Action == policy.Allow },
			AsUser: t.cfg.Browser.Attach != "", Watched: t.engine.attended,
		}))
	}
	return offered, rare, overview
}

// browserOptions are for a browser in the sandbox, each of whose pages needs the given accesses.
func (s *site) browserOptions(cfg *config.Config, needs ...func(string) policy.Access) browser.Options {
	box := s.commands.Load()
	return browser.Options{
		Workspace: s.workspace, Confined: confine.Enforced(cfg), Proxy: box.Proxy, Admit: box.Admit,
		Permit: s.permit(needs...), ReadFile: s.readForPage,
		Program: func() (string, error) {
			program, installation, err := browser.Find(cfg)
			if err == nil && installation != "" {
				err = s.sandboxes.Show(installation)
			}
			return program, err
		},
	}
}

// permit stops a link or redirect at a rule that denies. A page that a rule asks about is
// loaded, but not shown.
func (s *site) permit(needs ...func(string) policy.Access) func(address string) error {
	return func(address string) error {
		for _, need := range needs {
			if decision := s.rules.Load().decide(need(address)); decision.Action == policy.Deny {
				return errors.New("denied by the permission rules: it " + decision.Parts[0].Reason)
			}
		}
		return nil
	}
}

// readForPage returns a file that the model could read without asking.
func (s *site) readForPage(path string) ([]byte, error) {
	if s.rules.Load().decide(policy.Read(path)).Action != policy.Allow {
		return nil, errors.New("the permission rules do not let it be read unasked")
	}
	file, err := s.workspace.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.IsDir {
		return nil, errors.New("it is a folder; name a file in it, such as index.html")
	} else if file.Size > maxPageFile {
		return nil, fmt.Errorf("it is over %d MiB; serve it with background_process", maxPageFile>>20)
	}
	return io.ReadAll(io.LimitReader(file, maxPageFile))
}

// restBrowser ends the browser with the turn, unless it shows a server that is still running. While
// any process lives in the sandbox, the user's own edits cannot be told from the agent's.
func (t *turn) restBrowser() {
	if t.here.browser.settings.Attach != "" {
		return
	}
	if page, err := url.Parse(t.here.browser.Address()); err == nil && egress.IsLoopback(page.Hostname()) {
		if port, _ := strconv.Atoi(page.Port()); !t.here.browser.box.IsUsersPort(port) && t.here.workspace.Listening(context.Background(), port) {
			return
		}
	}
	if err := t.here.closeBrowser(); err != nil {
		t.warn(err.Error())
	}
}

func (s *site) closeBrowser() error {
	if s == nil || s.browser.Browser == nil {
		return nil
	}
	if err := s.browser.Close(); err != nil {
		return fmt.Errorf("the browser could not be ended: %w", err)
	}
	return nil
}
