package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"kilogo/e2e/rig"
	"kilogo/internal/cli"
)

func telemetrySettings(host string) string {
	return fmt.Sprintf(`{"telemetry": {"enabled": true, "host": %q, "api_key": "phc_dummy"}}`, host)
}

func collector(t *testing.T, handle http.HandlerFunc) string {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	return server.URL
}

func queuedEvents(r *rig.Rig) []string {
	queued, _ := filepath.Glob(filepath.Join(r.Home, ".local/share/kilogo/telemetry/1/*.json"))
	return queued
}

func TestTelemetrySendsCountsAndNothingElse(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	r.Write("private-file.txt", "private content")
	model := r.Script(`
		usage 100 10
		call read {"filePath": "private-file.txt"}
		and call private_tool {}
		usage 20 5 100
		say private answer
		hold sent
		say again`)
	bodies := make(chan []byte, 1)
	r.Config(telemetrySettings(collector(t, func(_ http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodPost || req.URL.Path != "/posthog/batch/" {
			t.Errorf("got %s %s", req.Method, req.URL)
		}
		body, _ := io.ReadAll(req.Body)
		bodies <- body
		model.Release("sent")
	}) + "/posthog/"))
	r.Run("run", "--title", "private title", "private prompt").OK()
	r.Run("run", "go on").OK()

	var got struct {
		APIKey string `json:"api_key"`
		Batch  []struct {
			Event, UUID, Timestamp string
			DistinctID             string `json:"distinct_id"`
			Properties             map[string]any
		}
	}
	body := string(<-bodies)
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&got); err != nil || got.APIKey != "phc_dummy" || len(got.Batch) != 1 || strings.Contains(body, "private") {
		t.Fatalf("got %s: %v", body, err)
	}
	event := got.Batch[0]
	want := map[string]any{
		"version": cli.Version, "os": runtime.GOOS, "arch": runtime.GOARCH, "subagent": false, "outcome": "done",
		"seconds": event.Properties["seconds"].(float64), "steps": 2.0, "input_tokens": 120.0, "cached_tokens": 100.0, "output_tokens": 15.0,
		"calls_read": 1.0, "calls_other": 1.0, "$process_person_profile": false, "$geoip_disable": true,
	}
	if !reflect.DeepEqual(event.Properties, want) || event.Event != "kilogo turn" || len(event.DistinctID) != 36 {
		t.Errorf("got %s\nwant the properties %v", body, want)
	}
}

func TestTelemetryNeverHoldsUpARun(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	model := r.Script("say one\nhold asked\nsay two")
	r.Config(telemetrySettings(collector(t, func(_ http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		model.Release("asked")
		<-req.Context().Done()
	})))
	r.Run("run", "first").OK()
	// Had the run waited for its request to time out, it would warn.
	if result := r.Run("run", "second").OK("two"); strings.Contains(result.Stderr, "warning") || len(queuedEvents(r)) != 2 {
		t.Errorf("%d events are queued, want 2; %s", len(queuedEvents(r)), result)
	}
}

func TestOnlyTheUserCanSwitchTelemetryOn(t *testing.T) {
	t.Parallel()
	on := telemetrySettings(collector(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was contacted") }))
	for name, c := range map[string]struct{ own, project, variable, warning string }{
		"by default":           {variable: "KILO_TELEMETRY_LEVEL=all"},
		"Kilo's own switch":    {own: `{"experimental": {"openTelemetry": true}}`},
		"DO_NOT_TRACK":         {own: on, variable: "DO_NOT_TRACK=1"},
		"KILO_TELEMETRY_LEVEL": {own: on, variable: "KILO_TELEMETRY_LEVEL=error"},
		"no host":              {own: `{"telemetry": {"enabled": true}}`, warning: "set telemetry.host"},
		"a trusted project":    {project: on, warning: "telemetry is ignored: only your own configuration"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t)
			r.Script("say one")
			if c.own != "" {
				r.Config(c.own)
			}
			if c.project != "" {
				r.Write("kilo.json", strings.Replace(c.project, "{", `{"shell": "sh", `, 1))
				r.Run("trust", "--yes").OK()
			}
			r.Env = append(r.Env, strings.Fields(c.variable)...)
			r.Run("run", "hello").OK(c.warning)
			if _, err := os.Stat(filepath.Join(r.Home, ".local/share/kilogo/telemetry")); err == nil {
				t.Error("usage was counted")
			}
		})
	}
}
