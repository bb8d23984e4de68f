package confine

import (
	"net/url"
	"strconv"

	"kilogo/internal/catalog"
	"kilogo/internal/config"
	"kilogo/internal/provider/local"
)

// expectsService reports whether kilogo looks for a model or another service at a port of this
// machine. While that is not running, a forwarded server there would be sent the user's requests.
func expectsService(cfg *config.Config, port int) bool {
	addresses := cfg.Addresses()
	for _, id := range []string{"ollama", "lmstudio", "llamacpp"} {
		vendor, _ := catalog.BuiltIn(id)
		kind, _ := local.KindOf(id)
		moved, _ := kind.BaseURL(vendor.URL, cfg.Getenv(kind.Variable)) // empty if it is off
		addresses = append(addresses, vendor.URL, moved)
	}
	for _, address := range addresses {
		// Any host counts, since any name may stand for this machine.
		if parsed, err := url.Parse(address); err == nil && parsed.Port() == strconv.Itoa(port) {
			return true
		}
	}
	return false
}
