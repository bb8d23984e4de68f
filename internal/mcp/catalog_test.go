package mcp

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"kilogo/internal/testenv"
)

func TestNamesAreValidAndUnique(t *testing.T) {
	valid := regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)
	word := rapid.StringMatching(`(a|A|_|\.|é|1|find|tools|x{60}){0,3}`)
	testenv.Property(t, func(t *rapid.T) {
		servers := rapid.SliceOfNDistinct(word, 1, 4, rapid.ID).Draw(t, "servers")
		seen := map[string]bool{"find_tools": true}
		for i, server := range servers {
			var entries []Entry
			for _, name := range rapid.SliceOfNDistinct(word, 0, 8, rapid.ID).Draw(t, "tools") {
				entries = append(entries, Entry{Server: server, Tool: name})
			}
			assignNames(entries, append(servers[:i:i], servers[i+1:]...))
			for _, entry := range entries {
				name := strings.ToLower(entry.Spec.Name)
				if !valid.MatchString(name) || seen[name] {
					t.Fatalf("%q of %q is named %q", entry.Tool, server, name)
				}
				seen[name] = true
			}
		}
	})
}

func TestNamesAreKilosWherePossibleAndDoNotChange(t *testing.T) {
	entries := []Entry{{Server: "my.db", Tool: "run.query"}, {Server: "my.db", Tool: strings.Repeat("long", 20)}}
	assignNames(entries, []string{"my"})
	if got, want := entries[0].Spec.Name+" "+entries[1].Spec.Name, "my_db_run_query my_db_"+strings.Repeat("long", 12)+"l_e14c7ed8"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSchemasAreMended(t *testing.T) {
	for input, want := range map[string]string{
		`null`: `{"properties":{},"type":"object"}`,
		`{"$schema":"x","properties":{"a":{"type":"array","required":true},"b":{"type":"any","exclusiveMinimum":true}},"required":["a","a","z"]}`: `{"properties":{"a":{"items":{},"type":"array"},"b":{}},"required":["a"],"type":"object"}`,
		`{"oneOf":[{"properties":{"a":{"const":1}},"required":["a"]},{"properties":{"a":{"const":2}}}]}`:                                          `{"properties":{"a":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		`{"$ref":"#/$defs/x","$defs":{"x":{"properties":{"a":{}},"required":["a"]}}}`:                                                             `{"$defs":{"x":{"properties":{"a":{}},"required":["a"]}},"properties":{"a":{}},"required":["a"],"type":"object"}`,
		`{"properties":{"type":{"type":"array","items":[{"type":"string"}]}}}`:                                                                    `{"properties":{"type":{"items":{},"prefixItems":[{"type":"string"}],"type":"array"}},"type":"object"}`,
		`{"properties":{"a":{"pattern":"^\\p{L}+$"},"b":{"propertyNames":{"pattern":"^(?!\\.)"}},"pattern":{"pattern":"^a"}}}`:                    `{"properties":{"a":{},"b":{"propertyNames":{}},"pattern":{"pattern":"^a"}},"type":"object"}`,
		`{"properties":{"filter[a]":{}}}`:                        "",
		`{"properties":{"a":{"$ref":"https://example.org/a"}}}`:  "",
		`{"properties":{"a":{"description":["not", "a text"]}}}`: "",
	} {
		got, portable := normalize(json.RawMessage(input))
		if portable != (want != "") || portable && string(got) != want {
			t.Errorf("%s\ngave %s (%t)\nwant %s", input, got, portable, want)
		}
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add(`{"allOf":[{"$ref":"#/properties"},{"$ref":"#/allOf"}],"properties":{"properties":{"a":{"items":[1]}}}}`)
	f.Add(`{"anyOf":[{"$ref":"#/"}],"properties":{"a":{"type":[{}]}},"required":[{},"a"]}`)
	f.Fuzz(func(t *testing.T, input string) {
		var got struct{ Type string }
		if encoded, _ := normalize(json.RawMessage(input)); json.Unmarshal(encoded, &got) != nil || got.Type == "" {
			t.Errorf("%s gave %s", input, encoded)
		}
	})
}
