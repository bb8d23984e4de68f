//go:build e2e

package browser_test

import (
	"strings"
	"testing"
)

func TestLimitsOfTabsAndPages(t *testing.T) {
	needsChromium(t)
	a := newAgent(t, "{}")
	s := newSite(t, map[string]string{
		"/":      `<a href=/ target=_blank rel=opener>More</a><div style="height: 5000px"></div>`,
		"/deep":  `<body><script>let at = document.body; for (let i = 0; i < 1001; i++) (at = at.appendChild(document.createElement("div"))).id = i; at.append("Bottom")</script>`,
		"/grown": `<p hidden id=p></p><script>p.textContent = "x".repeat(11 << 20)</script>`,
	})
	a.run("--allow-host", s.host)
	a.browse("navigate", "url", s.URL)
	a.browse("screenshot", "fullPage", true).has("first 4000 pixels")
	for range 7 {
		a.browse("click", "text", "More").has("new tab")
	}
	a.browse("click", "text", "More").has("A pop-up was closed, because 8 tabs are open")
	a.browse("close")
	a.browse("click", "text", "More").has("new tab")
	a.browse("navigate", "url", s.URL+"/deep").has("nested deeper")
	a.fetch(s.URL+"/grown", "render", true).has("over 10 MiB")
	a.Write("large.html", strings.Repeat(" ", 32<<20+1))
	a.browse("navigate", "url", "file://"+a.Path("large.html")).has("over 32 MiB")
	a.finish()
}
