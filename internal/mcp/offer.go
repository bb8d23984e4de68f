package mcp

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/atomicfile"
	"kilogo/internal/clip"
	"kilogo/internal/llm"
)

const (
	overviewBytes = 4 << 10
	specOverhead  = 80 // what a protocol puts around a tool

	offerVersion = 1
	offerLife    = 30 * 24 * time.Hour // far longer than any provider's cache
)

// Offer is what a session's model is told of the servers. It is made once, since any change to it
// would void the provider's cache of the whole conversation.
type Offer struct {
	Version  int
	Servers  []string          // those that were switched on
	Settings string            // a digest of those that decide which tools the servers have
	Direct   []Entry           // described in each request
	Overview map[string]string // by server, for the rest
}

// Enabled returns the names of the servers that are switched on.
func (h *Hub) Enabled() (names []string) {
	for _, s := range h.all() {
		if s.now().status != api.MCPDisabled {
			names = append(names, s.name)
		}
	}
	return names
}

// settingsDigest leaves out variables and headers, in which a token may change at every run.
func (h *Hub) settingsDigest() string {
	digest := sha256.New()
	for _, s := range h.all() {
		if s.now().status != api.MCPDisabled {
			fmt.Fprintf(digest, "%q %q %q %q\n", s.name, s.settings.Command, s.settings.URL, s.settings.DisabledTools)
		}
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Offer describes all tools directly if the whole then adds at most budget bytes to a request, and else none.
func (h *Hub) Offer(budget int) Offer {
	offer := Offer{Version: offerVersion, Servers: h.Enabled(), Settings: h.settingsDigest(), Overview: map[string]string{}}
	catalogs := map[string]catalog{}
	for _, s := range h.all() {
		c := s.now().catalog
		if s.settings.Local() && s.settings.Cwd == "" {
			c.instructions = "give it absolute paths. " + c.instructions
		}
		catalogs[s.name] = c
	}
	summary := func(name string, direct bool) string {
		return summarize(name, catalogs[name], direct, overviewBytes/len(offer.Servers))
	}
	for _, name := range offer.Servers {
		budget -= Weight(llm.ToolSpec{Doc: summary(name, true)})
		for _, entry := range catalogs[name].tools {
			if entry.portable {
				offer.Direct = append(offer.Direct, entry)
				budget -= Weight(entry.Spec)
			}
		}
	}
	if budget < 0 {
		offer.Direct = nil
	}
	for _, name := range offer.Servers {
		offer.Overview[name] = summary(name, offer.Direct != nil)
	}
	return offer
}

// Weight returns the bytes that a tool adds to a request, or a few more.
func Weight(spec llm.ToolSpec) int {
	doc, _ := json.Marshal(spec.Doc) // a string always encodes
	return len(spec.Name) + len(doc) + len(spec.Schema) + specOverhead
}

func summarize(server string, c catalog, direct bool, size int) string {
	summary := "the MCP server " + server
	var details []string
	if c.instructions != "" {
		details = append(details, fmt.Sprintf("%.*s", size/4, strings.Join(strings.Fields(c.instructions), " ")))
	}
	var names []string
	for _, entry := range c.tools {
		if !direct || !entry.portable {
			names = append(names, entry.Spec.Name)
		}
	}
	if names != nil {
		details = append(details, fmt.Sprintf("%d tools: %s", len(names), strings.Join(names, ", ")))
	}
	text := strings.Join(details, "; ")
	if room := max(0, size-len(summary)); len(text) > room {
		text = clip.Start(text, room) + "..."
	}
	if text == "" {
		return summary
	}
	return summary + " (" + text + ")"
}

func offerFile(cache, session string) string {
	return filepath.Join(cache, "mcp-offers", session+".json")
}

// SavedOffer returns a session's offer, unless the user has since switched a server on or off, or changed it.
func (h *Hub) SavedOffer(cache, session string) (offer Offer, found bool) {
	data, err := os.ReadFile(offerFile(cache, session))
	found = err == nil && json.Unmarshal(data, &offer) == nil && offer.Version == offerVersion && offer.Settings == h.settingsDigest()
	return offer, found
}

// Save keeps the offer for the session's later turns, and clears out old ones.
func (o Offer) Save(cache, session string) error {
	file := offerFile(cache, session)
	others, _ := os.ReadDir(filepath.Dir(file)) // there may be none yet
	for _, other := range others {
		if info, err := other.Info(); err == nil && time.Since(info.ModTime()) > offerLife {
			_ = os.Remove(filepath.Join(filepath.Dir(file), other.Name())) // the next session tries again
		}
	}
	data, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return atomicfile.Write(file, data)
}
