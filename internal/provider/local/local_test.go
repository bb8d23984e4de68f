package local

import "testing"

func TestBaseURL(t *testing.T) {
	kind, _ := KindOf("ollama")
	for value, want := range map[string]string{
		"":                             "http://127.0.0.1:9/v1",
		"0.0.0.0":                      "http://127.0.0.1:9/v1",
		":8":                           "http://127.0.0.1:8/v1",
		`"box.example.org"`:            "http://box.example.org:9/v1",
		"::1":                          "http://[::1]:9/v1",
		"[::]:8":                       "http://127.0.0.1:8/v1",
		"https://box.example.org/a/":   "https://box.example.org/a/v1",
		"http://box.example.org:8/v1/": "http://box.example.org:8/v1",
		"off":                          "",
		"box:port":                     "",
	} {
		if got, err := kind.BaseURL("http://127.0.0.1:9/v1", value); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", value, got, err, want)
		}
	}
}
