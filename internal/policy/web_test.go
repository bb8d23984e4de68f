package policy

import "testing"

func TestARuleOnAnAddressHoldsForEachSpelling(t *testing.T) {
	p := New(Options{Root: "/project", Sandboxed: true, Rules: []Rule{{Permission: "webfetch", Pattern: "https://example.org/admin*", Action: Deny}}})
	for address, want := range map[string]Action{
		"https://example.org/admin/users":       Deny,
		"HTTPS://Example.ORG.:443/admin":        Deny,
		"https://someone@example.org/admin#top": Deny,
		"https://example.org/docs/../%61dmin":   Deny,
		"https://example.org/docs?next=/admin":  Allow,
		"https://example.org:8443/admin":        Allow,
	} {
		if got := p.Decide([]Access{Fetch(address)}).Action; got != want {
			t.Errorf("%s: %s, want %s", address, got, want)
		}
	}
}

func TestWithoutASandboxAlwaysCoversOneSite(t *testing.T) {
	p := New(Options{Root: "/project"})
	decision := p.Decide([]Access{Browse("https://example.org/a?b")})
	if decision.Action != Ask {
		t.Fatalf("got %+v", decision)
	}
	p.Remember(decision.Always...)
	for address, want := range map[string]Action{"https://example.org": Allow, "https://example.org.example.com/": Ask, "https://example.org@example.com/": Ask} {
		if got := p.Decide([]Access{Browse(address)}).Action; got != want {
			t.Errorf("%s: %s, want %s", address, got, want)
		}
	}
}
