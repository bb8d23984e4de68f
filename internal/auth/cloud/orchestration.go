package cloud

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// orchestration carries Chat Completions over SAP's orchestration service, which wraps the same
// messages and chunks in envelopes of its own.
type orchestration struct{ next http.RoundTripper }

func (o orchestration) RoundTrip(req *http.Request) (*http.Response, error) {
	body, err := wrapRequest(req.Body)
	if err = errors.Join(err, req.Body.Close()); err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	req.URL.Path = strings.TrimSuffix(req.URL.Path, "/chat/completions") + "/v2/completion"
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	resp, err := o.next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusOK {
		resp.Body, resp.ContentLength = &unwrapper{Closer: resp.Body, lines: bufio.NewReader(resp.Body)}, -1
	}
	return resp, err
}

func wrapRequest(chat io.Reader) ([]byte, error) {
	type object = map[string]any
	var params map[string]json.RawMessage
	var messages []json.RawMessage
	var last object
	if err := json.NewDecoder(chat).Decode(&params); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(params["messages"], &messages); err != nil || len(messages) == 0 {
		return nil, errors.Join(errors.New("the request has no messages"), err)
	}
	if err := json.Unmarshal(messages[len(messages)-1], &last); err != nil {
		return nil, err
	}
	// The last message must be a template. Its text goes in as values, or the service would expand
	// any braces in it.
	values := map[string]string{}
	hold := func(in object, field string) {
		if text, ok := in[field].(string); ok {
			name := "text" + strconv.Itoa(len(values))
			values[name], in[field] = text, "{{?"+name+"}}"
		}
	}
	hold(last, "content")
	parts, _ := last["content"].([]any)
	for _, part := range parts {
		if part, ok := part.(object); ok {
			hold(part, "text")
		}
	}
	prompt, model := object{"template": []object{last}}, object{"name": params["model"], "params": params}
	if tools, ok := params["tools"]; ok {
		prompt["tools"] = tools
	}
	for _, moved := range []string{"model", "messages", "tools", "stream"} {
		delete(params, moved)
	}
	return json.Marshal(object{
		"config": object{
			"modules": object{"prompt_templating": object{"prompt": prompt, "model": model}},
			"stream":  object{"enabled": true},
		},
		"messages_history":   messages[:len(messages)-1],
		"placeholder_values": values,
	})
}

// unwrapper replaces each event that has a final_result by that result.
type unwrapper struct {
	io.Closer
	lines   *bufio.Reader
	pending []byte
	err     error
}

func (u *unwrapper) Read(p []byte) (int, error) {
	if len(u.pending) == 0 && u.err == nil {
		u.pending, u.err = u.lines.ReadBytes('\n')
		var event struct {
			Result json.RawMessage `json:"final_result"`
		}
		if data, ok := bytes.CutPrefix(u.pending, []byte("data:")); ok && json.Unmarshal(data, &event) == nil && event.Result != nil {
			u.pending = append(append([]byte("data: "), event.Result...), '\n')
		}
	}
	n := copy(p, u.pending)
	if u.pending = u.pending[n:]; len(u.pending) > 0 {
		return n, nil
	}
	return n, u.err
}
