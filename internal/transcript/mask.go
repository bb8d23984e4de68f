package transcript

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"sync"

	"kilogo/internal/secret"
	"kilogo/internal/session"
)

// shape is a form that credentials take. Its pattern's group is the secret.
type shape struct {
	hints   []string // one of them occurs in every match, and is far quicker to look for
	pattern *regexp.Regexp
}

// A conversation also holds credentials that kilogo was never told of: pasted, or read from a file.
var shapes = sync.OnceValue(func() []shape {
	token := func(pattern string, hints ...string) shape {
		return shape{hints, regexp.MustCompile(`(?:^|[^\w-])(` + pattern + `)`)}
	}
	return []shape{
		token(`(?:sk-|xai-|gsk_|[sr]k_live_)[\w-]{20,}`, "sk-", "xai-", "gsk_", "k_live_"),
		token(`(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-)[\w-]{20,}`, "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "xox"),
		token(`(?:npm_|hf_)[A-Za-z0-9]{30,}|AIza[\w-]{35}|(?:AKIA|ASIA)[A-Z0-9]{16}\b`, "npm_", "hf_", "AIza", "AKIA", "ASIA"),
		token(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}`, "eyJ"),
		{[]string{"PRIVATE KEY"}, regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.{40,}?)(?:-----END|$)`)},
		{[]string{"://"}, regexp.MustCompile(`://[^\s/:@"']*:([^\s/@"'$\[{%<][^\s/@"']{3,})@`)},
		{[]string{"uthorization"}, regexp.MustCompile(`uthorization["']?: *["']?(?:Bearer|Basic|token) ([\w.~+/=-]{12,})`)},
		{[]string{"KEY=", "TOKEN=", "SECRET=", "PASSWORD="}, regexp.MustCompile(`(?:KEY|TOKEN|SECRET|PASSWORD)=["']?([^\s"'$\[{(<` + "`" + `][^\s"']{7,})`)},
		// A quoted value in a settings file or in code, which any spelling of the name may have.
		{[]string{"key", "Key", "KEY", "oken", "OKEN", "ecret", "ECRET", "assw", "ASSW"},
			regexp.MustCompile(`(?i)(?:(?:api|access|secret|private)[_-]?key|(?:access|auth|api|refresh)[_-]?token|secret|passw(?:or)?d)["']? *[:=] *["']([^\s"'$\[{(<%][^\s"']{7,})["']`)},
		{[]string{"aws_se"}, regexp.MustCompile(`aws_(?:secret_access_key|session_token) *= *([\w/+=]{20,})`)},
	}
})

// Mask hides the secrets that known holds, and text with the shape of a credential. It returns in
// how many texts it did.
func (t Transcript) Mask(known *secret.Masker) (masked int) {
	t.rewrite(func(_, field string, value json.RawMessage) json.RawMessage {
		if field == "opaque" { // a provider's signature
			return value
		}
		return mapStrings(value, func(text string) string {
			hidden := maskValue(known, text)
			if hidden != text {
				masked++
			}
			return hidden
		})
	})
	return masked
}

func maskValue(known *secret.Masker, text string) string {
	if strings.HasPrefix(text, "data:") {
		kind, encoded, _ := strings.Cut(text, ";base64,")
		if content, err := base64.StdEncoding.DecodeString(encoded); err == nil && encoded != "" {
			if !strings.HasPrefix(kind, "data:text/") {
				return text
			}
			return kind + ";base64," + base64.StdEncoding.EncodeToString([]byte(maskText(known, string(content))))
		}
	}
	return maskText(known, text)
}

func maskText(known *secret.Masker, text string) string {
	text = known.Mask(text)
	for _, s := range shapes() {
		for _, hint := range s.hints {
			if strings.Contains(text, hint) {
				text = s.hide(text)
				break
			}
		}
	}
	return text
}

func (s shape) hide(text string) string {
	var hidden strings.Builder
	done := 0
	for _, match := range s.pattern.FindAllStringSubmatchIndex(text, -1) {
		hidden.WriteString(text[done:match[2]] + secret.Placeholder)
		done = match[3]
	}
	return hidden.String() + text[done:]
}

// mapStrings changes the strings in valid JSON, and leaves the rest byte for byte: a provider's
// cache depends on the order of a call's arguments.
func mapStrings(value json.RawMessage, change func(string) string) json.RawMessage {
	var out []byte
	for rest := []byte(value); ; {
		start := bytes.IndexByte(rest, '"')
		if start < 0 {
			return append(out, rest...)
		}
		end := start + 1
		for ; rest[end] != '"'; end++ {
			if rest[end] == '\\' {
				end++
			}
		}
		holder := session.Record{"": rest[start : end+1]}
		text := holder.Text("")
		if changed := change(text); changed != text {
			holder.Set("", changed)
		}
		out, rest = append(append(out, rest[:start]...), holder[""]...), rest[end+1:]
	}
}
