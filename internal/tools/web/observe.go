package web

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kilogo/internal/browser"
	"kilogo/internal/llm"
	"kilogo/internal/policy"
	"kilogo/internal/tool"
)

const (
	// After an action the model gets this much of the outline, which often saves it a call.
	glimpseBytes = 3000
	shownErrors  = 10
)

// sight is what a step found.
type sight struct {
	state  browser.State
	found  []string
	images []llm.Image
	frame  []byte
}

func (d Driver) run(ctx context.Context, s *step) (tool.Result, error) {
	var seen sight
	last := false
	call := browser.Call{Opens: s.address != nil, Timeout: timeoutOf(s.Timeout), Answer: s.Dialog}
	report, err := d.Browser.Do(ctx, call, func(ctx context.Context, page *browser.Page) error {
		if last = s.Action == "close" && !page.CloseTab(); last {
			return nil
		}
		if s.address == nil && s.Action != "close" && d.strayed(s, page.Address()) {
			return errors.New("nothing was done, because the page moved on meanwhile")
		}
		value, err := s.act(ctx, page)
		if err != nil {
			return err
		}
		if value != "" {
			seen.found = append(seen.found, value)
		}
		return d.observe(ctx, page, s, &seen)
	})
	if last || s.Action == "close" && d.Browser.Address() == "" {
		return tool.Result{Text: "The browser is closed.", Title: s.title}, d.Browser.Close()
	}
	news := slices.Concat(report.Notices, d.Workspace.Notes())
	if now := d.Browser.Address(); d.strayed(s, now) {
		// Nothing of it is told, not even its path, which may hold a token.
		news = append(news, fmt.Sprintf("The page is now on %s, which the permission rules do not let be shown unasked; snapshot asks for it.", cmp.Or(policy.Site(now), "another address")))
		if err == nil {
			return tool.Result{Text: strings.Join(news, "\n"), Title: s.title}, nil
		}
	} else {
		news = append(news, errorLines(report)...)
	}
	if err != nil {
		return tool.Result{}, explain(fmt.Errorf("%.4000w", err), s.address, news)
	}
	found, truncated := d.Output.clip(strings.Join(seen.found, "\n"))
	result := tool.Result{
		Text:  strings.TrimSpace(strings.Join(slices.Concat([]string{heading(seen.state)}, news, []string{found}), "\n")),
		Title: s.title, Images: seen.images,
		Metadata: map[string]any{"page": seen.state.URL, "errors": len(report.Errors), "truncated": truncated},
	}
	if seen.frame != nil {
		result.Metadata["frame"] = "data:image/webp;base64," + base64.StdEncoding.EncodeToString(seen.frame)
	}
	return result, nil
}

func (d Driver) observe(ctx context.Context, page *browser.Page, s *step, seen *sight) (err error) {
	if seen.state, err = page.Settle(ctx); err != nil {
		return err
	}
	switch s.Action {
	case "console":
		seen.found = append(seen.found, cmp.Or(strings.Join(page.Console(), "\n"), "The console is empty."))
		return nil
	case "screenshot":
		data, err := page.Screenshot(ctx, s.FullPage)
		if err != nil {
			return err
		}
		if s.FullPage && seen.state.Height > browser.MaxSide {
			seen.found = append(seen.found, fmt.Sprintf("The screenshot has the first %d pixels; scroll for the rest.", browser.MaxSide))
		}
		image, note, err := d.Images.Fit(data)
		if seen.images = append(seen.images, image); note != "" {
			seen.found = append(seen.found, note)
		}
		return err
	}
	outline, changed, err := page.Snapshot(ctx)
	switch outline = cmp.Or(outline, "(empty)"); {
	case err != nil:
		return err
	case s.Action == "snapshot" || changed && len(outline) <= glimpseBytes:
		seen.found = append(seen.found, "Outline:\n"+outline)
	case changed:
		start := outline[:max(strings.LastIndexByte(outline[:glimpseBytes], '\n'), 0)]
		seen.found = append(seen.found, fmt.Sprintf("Outline:\n%s\n[snapshot has %d more lines]", start, strings.Count(outline[len(start):], "\n")))
	default:
		seen.found = append(seen.found, "The outline is as before.")
	}
	if d.Watched {
		seen.frame, _ = page.Glance(ctx) // the step has succeeded without it
	}
	return nil
}

func heading(state browser.State) string {
	line := "Page: " + state.URL
	if state.Title != "" {
		line += fmt.Sprintf(" %q", state.Title)
	}
	if state.Status >= 400 {
		line += fmt.Sprintf(", HTTP %d", state.Status)
	}
	if state.Height > state.Window {
		line += fmt.Sprintf(", showing pixels %.0f-%.0f of %.0f", state.Top, state.Top+state.Window, state.Height)
	}
	if state.Loading {
		line += ", still loading"
	}
	return line
}

func errorLines(report browser.Report) []string {
	var lines []string
	if len(report.Errors) > 0 {
		lines = append([]string{"Errors:"}, report.Errors[:min(len(report.Errors), shownErrors)]...)
	}
	if more := max(len(report.Errors)-shownErrors, 0) + report.Others; more > 0 {
		lines = append(lines, fmt.Sprintf("[console has %d further messages]", more))
	}
	return lines
}
