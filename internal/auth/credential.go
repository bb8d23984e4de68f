// Package auth stores credentials: in the system keychain, or in a private file where there is
// none. It reads Kilo's too, and never changes them.
package auth

// The types of credential.
const (
	API   = "api"
	OAuth = "oauth"
)

// Known reports whether kilogo can use any credential of a type. Kilo's file may hold others.
func Known(credentialType string) bool { return credentialType == API || credentialType == OAuth }

// Credential is a key or a sign-in, in the shape of an entry of Kilo's auth.json.
type Credential struct {
	Type      string         `json:"type"`
	Key       string         `json:"key,omitempty"`
	Access    string         `json:"access,omitempty"`
	Refresh   string         `json:"refresh,omitempty"`
	Expires   float64        `json:"expires,omitempty"` // of Access, in Unix milliseconds
	AccountID string         `json:"accountId,omitempty"`
	Metadata  map[string]any `json:"metadata,omitempty"`

	Place Place `json:"-"`
}

// Token returns what a request presents.
func (c Credential) Token() string {
	if c.Type == OAuth {
		return c.Access
	}
	return c.Key
}

// Place says where a credential was found, in words for the user.
type Place string

// The places of a Store.
const (
	Keychain Place = "the system keychain"
	File     Place = "kilogo's auth.json"
	KiloFile Place = "Kilo's auth.json"
	Inline   Place = "KILO_AUTH_CONTENT"
)

// Ours reports whether the store can change or remove what is at p.
func (p Place) Ours() bool { return p == Keychain || p == File }
