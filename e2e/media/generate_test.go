//go:build unix

package media

import (
	"encoding/base64"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"kilogo/e2e/rig"
)

const imageKey = "sk-dummy-image-9d04"

func encoded(data string) string { return base64.StdEncoding.EncodeToString([]byte(data)) }

// exchanges answers requests in order. They come as the JSON that must be sent, and the reply.
func exchanges(t *testing.T, pairs ...string) http.HandlerFunc {
	next := make(chan []string, len(pairs))
	for pair := range slices.Chunk(pairs, 2) {
		next <- pair
	}
	close(next)
	t.Cleanup(func() {
		if left := <-next; left != nil {
			t.Errorf("never got %s", left[0])
		}
	})
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		pair := <-next
		if pair == nil || string(body) != pair[0] || r.Header.Get("Authorization") != "Bearer "+imageKey {
			t.Errorf("got %s\nwant %q", body, pair)
			return
		}
		fmt.Fprint(w, pair[1])
	}
}

func chatRequest(model, prompt, source string) string {
	if source != "" {
		source = `,{"image_url":{"url":"data:image/png;base64,` + encoded(source) + `"},"type":"image_url"}`
	}
	return fmt.Sprintf(`{"messages":[{"content":[{"text":%q,"type":"text"}%s],"role":"user"}],"modalities":["image","text"],"model":%q,"usage":{"include":true}}`, prompt, source, model)
}

func chatReply(address string) string {
	return fmt.Sprintf(`{"choices": [{"message": {"content": null, "images": [{"type": "image_url", "image_url": {"url": %q}}]}}], "usage": {"cost": 0.04}}`, address)
}

func pictured(data string) string { return chatReply("data:image/png;base64," + encoded(data)) }

// allow returns the flag that lets the sandbox reach a mock.
func allow(address string) string {
	return "--allow-host=localhost" + address[strings.LastIndexByte(address, ':'):]
}

func spent(result rig.Result) (dollars float64) {
	for _, event := range result.Events("step_finish") {
		dollars += *event.Part.Cost
	}
	return math.Round(dollars*1e6) / 1e6
}

func TestGenerateThroughOpenRouter(t *testing.T) {
	t.Parallel()
	const model = "lab/painter"
	first, second := blank(4, 4), blank(5, 5)
	service := mock(t, map[string]http.HandlerFunc{"POST /chat/completions": exchanges(t,
		chatRequest(model, "a fox", ""), pictured(first),
		chatRequest(model, "larger", first), pictured(second),
		chatRequest(model, "refused", ""), `{"choices": [{"message": {"content": "I cannot draw that."}}], "usage": {"cost": 0.001}}`,
		chatRequest(model, "linked", ""), chatReply("https://example.org/fox.png"),
		chatRequest(model, "cut", ""), pictured(first[:50]),
		chatRequest(model, "dear", ""), pictured(first),
	)})
	r := rig.New(t)
	r.Write("kept.png", first)
	r.Write("secret.png", first)
	r.Write(".kilocodeignore", "secret.png\n")
	r.Script(`say No tool.
call generate_image {"prompt": "a fox", "path": "art/fox"}
expect the sandbox refused
say No host.
call generate_image {"prompt": "a fox", "path": "art/fox"}
expect Wrote art/fox.png
call generate_image {"prompt": "larger", "path": "art/large.JPG", "image": "art/fox.png"}
expect Wrote art/large.JPG
call generate_image {"prompt": "refused", "path": "a.png"}
expect I cannot draw that.
call generate_image {"prompt": "linked", "path": "a.png"}
expect not followed
call generate_image {"prompt": "cut", "path": "a.png"}
expect not saved
call generate_image {"prompt": "unpaid", "path": "kept.png"}
expect you have not read it
call generate_image {"prompt": "unpaid", "path": "a.png", "image": "secret.png"}
expect keeps it from you
call generate_image {"prompt": "unpaid", "path": "../outside.png"}
expect Sandbox policy blocked
call generate_image {"prompt": "unpaid", "path": "denied.png"}
expect denied by the permission rules
call generate_image {"prompt": "unpaid", "path": "a.svg"}
expect must end in
say Done.
call generate_image {"prompt": "dear", "path": "dear.png"}`)
	const settings = `{"permission": {"edit": {"denied.png": "deny"}}, "provider": {"openrouter": {"options": {"baseURL": %q, "apiKey": %q}}},
		"experimental": {"image_generation": %t, "image_generation_model": %q}}`
	r.Config(fmt.Sprintf(settings, service.URL, imageKey, false, model))
	r.Run("run", "draw").OK("No tool.")
	if offered := r.Model.Requests()[0].Tools; slices.Contains(offered, "generate_image") {
		t.Errorf("got %v", offered)
	}
	r.Config(fmt.Sprintf(settings, service.URL, imageKey, true, model))
	r.Run("run", "draw").OK("No host.")
	without, with := len(r.Model.Requests()[0].Body), len(r.Model.Requests()[1].Body)
	if t.Logf("the tool takes the first request from %d to %d bytes", without, with); with >= 11_000 {
		t.Error("want under 11 KB")
	}

	if cost := spent(r.Run("run", "--format=json", allow(service.URL), "draw").OK("Done.")); cost != 0.161 {
		t.Errorf("it cost %v", cost)
	}
	if r.Read("art/fox.png") != first || !strings.HasPrefix(r.Read("art/large.JPG"), "\xff\xd8") {
		t.Error("the files are not what was made, in the format of their names")
	}
	r.Run("undo").OK()
	for _, name := range []string{"art/fox.png", "a.png"} {
		if _, err := os.Stat(r.Path(name)); err == nil {
			t.Errorf("%s exists", name)
		}
	}
	r.Run("run", "--max-cost=0.03", allow(service.URL), "draw").Fails("after spending $0.04")
}

func TestGenerateThroughKilosGateway(t *testing.T) {
	t.Parallel()
	answer := exchanges(t, chatRequest("openrouter/auto", "a fox", ""), pictured(blank(4, 4)))
	gateway := mock(t, map[string]http.HandlerFunc{"POST /api/openrouter/chat/completions": func(w http.ResponseWriter, r *http.Request) {
		if answer(w, r); r.Header.Get("X-KiloCode-OrganizationId") != "org-1" {
			t.Errorf("got %v", r.Header)
		}
	}})
	r := rig.New(t)
	const call = "call generate_image {\"prompt\": \"a fox\", \"path\": \"fox.png\"}\n"
	r.Script(call + "expect kilogo auth login kilo\nsay Sign in.\n" + call + "expect Wrote fox.png\nsay Done.")
	r.Config(`{"experimental": {"image_generation": true}}`)
	r.Env = append(r.Env, "KILO_API_URL="+gateway.URL)
	r.Run("run", "draw").OK("Sign in.")
	r.Env = append(r.Env, "KILO_API_KEY="+imageKey, "KILO_ORG_ID=org-1")
	r.Run("run", allow(gateway.URL), "draw").OK("Done.")
}

func TestGenerateThroughOpenAI(t *testing.T) {
	t.Parallel()
	first, second := blank(4, 4), blank(5, 5)
	reply := func(data string, imageTokens int) string {
		return fmt.Sprintf(`{"data": [{"b64_json": %q}], "usage": {"input_tokens": %d, "output_tokens": 1000,
			"input_tokens_details": {"text_tokens": 100, "image_tokens": %d}}}`, encoded(data), 100+imageTokens, imageTokens)
	}
	service := mock(t, map[string]http.HandlerFunc{
		"POST /v1/images/generations": exchanges(t, `{"model":"gpt-image-1","prompt":"a fox"}`, reply(first, 0), `{"model":"new-one","prompt":"a cat"}`, reply(first, 0)),
		"POST /v1/images/edits": func(w http.ResponseWriter, r *http.Request) {
			_, file, err := r.FormFile("image")
			if err != nil || file.Header.Get("Content-Type") != "image/png" || file.Size != int64(len(first)) ||
				fmt.Sprint(r.MultipartForm.Value) != "map[model:[gpt-image-1] prompt:[larger]]" {
				t.Errorf("got %v, %v", r, err)
			}
			fmt.Fprint(w, reply(second, 200))
		},
	})
	r := rig.New(t)
	r.Script(`call generate_image {"prompt": "a fox", "path": "fox.png"}
call generate_image {"prompt": "larger", "path": "fox.png", "image": "fox.png"}
call generate_image {"prompt": "a cat", "path": "cat.png", "model": "new-one"}
say Done.`)
	r.Config(fmt.Sprintf(`{"provider": {"openai": {"options": {"baseURL": "%s/v1", "apiKey": %q}}},
		"experimental": {"image_generation": true, "image_generation_model": "gpt-image-1"}}`, service.URL, imageKey))
	result := r.Run("run", "--format=json", allow(service.URL), "draw").OK("Done.", "new-one is not known")
	if cost := spent(result); cost != 0.083 || r.Read("fox.png") != second {
		t.Errorf("it cost %v, or the image was not replaced", cost)
	}
}
