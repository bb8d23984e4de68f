package config

import (
	"net/url"
	"slices"
	"strings"

	"kilogo/internal/config/jsonc"
)

// secretName reports whether a key, header, variable or flag of this name holds a credential.
func secretName(name string) bool {
	name = strings.ToLower(name)
	if strings.HasSuffix(name, "cachekey") || strings.HasSuffix(name, "cache_key") {
		return false
	}
	return strings.HasSuffix(name, "_pat") || slices.ContainsFunc(
		[]string{"key", "token", "secret", "password", "passwd", "passphrase", "credential", "credentials", "auth", "authorization", "cookie", "bearer"},
		func(ending string) bool { return strings.HasSuffix(name, ending) })
}

// holdsSecret reports whether the setting at a path is a credential. The keys of permission rules
// are patterns, such as "*.key".
func holdsSecret(at path) bool {
	return len(at) > 0 && secretName(at[len(at)-1]) && !slices.Contains(at, "permission")
}

// secretsIn returns the credentials in a string: all of it if it is named as one or follows a
// flag that is, else those that it carries as a URL or as NAME=VALUE.
func secretsIn(text string, at path, previous string) []string {
	if holdsSecret(at) || strings.HasPrefix(previous, "-") && secretName(previous) {
		return []string{text}
	}
	if address, err := url.Parse(text); err == nil && address.Host != "" {
		var found []string
		authority := strings.TrimPrefix(text[len(address.Scheme):], "://")
		if account, _, ok := strings.Cut(authority, "@"); ok && address.User != nil {
			_, password, ok := strings.Cut(account, ":")
			if !ok {
				password = account // a token in the user's place
			}
			found = append(found, password)
		}
		for pair := range strings.SplitSeq(address.RawQuery, "&") {
			if name, value, _ := strings.Cut(pair, "="); secretName(name) {
				found = append(found, value)
			}
		}
		return found
	}
	if end := strings.IndexAny(text, "=:"); end > 0 && !strings.ContainsAny(text[:end], " \n") && secretName(text[:end]) {
		return []string{strings.TrimSpace(text[end+1:])}
	}
	return nil
}

// mapText returns a copy of n with what f returns in place of each string; nil drops it. In a
// list, f also gets the string before.
func mapText(n *jsonc.Node, at path, f func(n *jsonc.Node, at path, previous string) *jsonc.Node) *jsonc.Node {
	previous := ""
	return n.Map(func(key string, value *jsonc.Node) *jsonc.Node {
		inner := at
		if n.Is(jsonc.Object) {
			inner = at.to(key)
		}
		if !value.Is(jsonc.String) {
			return mapText(value, inner, f)
		}
		mapped := f(value, inner, previous)
		if n.Is(jsonc.Array) {
			previous = value.Text
		}
		return mapped
	})
}

// noteSecrets keeps the credentials of a source, also those that a later one replaces.
func (l *loader) noteSecrets(tree *jsonc.Node) {
	mapText(tree, nil, func(n *jsonc.Node, at path, previous string) *jsonc.Node {
		for _, value := range secretsIn(n.Text, at, previous) {
			l.addSecret(value)
		}
		if last := len(at) - 1; last >= 2 && at[last] == "env" && at[last-2] == "provider" && secretName(n.Text) {
			l.addSecret(l.Getenv(n.Text))
		}
		return nil
	})
}

func (l *loader) addSecret(value string) {
	if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = token
	}
	if value = strings.TrimSpace(value); value != "" {
		l.secrets = append(l.secrets, value)
	}
}
