package mcp

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"kilogo/internal/api"
	"kilogo/internal/atomicfile"
)

const (
	// DirectBytes is how much the descriptions of tools may add to each request: about 5,000 tokens.
	DirectBytes   = 20 << 10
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

// Offer describes all tools directly if they fit in budget bytes, and else none.
func (h *Hub) Offer(budget int) Offer {
	offer := Offer{Version: offerVersion, Servers: h.Enabled(), Overview: map[string]string{}}
	catalogs := map[string]catalog{}
	for _, s := range h.all() {
		catalogs[s.name] = s.now().catalog
	}
	for _, name := range offer.Servers {
		for _, entry := range catalogs[name].tools {
			if entry.portable {
				offer.Direct = append(offer.Direct, entry)
				budget -= len(entry.Spec.Name) + len(entry.Spec.Doc) + len(entry.Spec.Schema) + specOverhead
			}
		}
	}
	if budget < 0 {
		offer.Direct = nil
	}
	for _, name := range offer.Servers {
		offer.Overview[name] = summarize(name, catalogs[name], offer.Direct != nil, overviewBytes/len(offer.Servers))
	}
	return offer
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
		text = strings.ToValidUTF8(text[:room], "") + "..."
	}
	if text == "" {
		return summary
	}
	return summary + " (" + text + ")"
}

func offerFile(cache, session string) string {
	return filepath.Join(cache, "mcp-offers", session+".json")
}

// SavedOffer returns a session's offer, unless the user has since switched a server on or off.
func (h *Hub) SavedOffer(cache, session string) (offer Offer, found bool) {
	data, err := os.ReadFile(offerFile(cache, session))
	found = err == nil && json.Unmarshal(data, &offer) == nil && offer.Version == offerVersion && slices.Equal(offer.Servers, h.Enabled())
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
