package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// Call is one request.
type Call struct {
	Method  string // GET if empty
	URL     string
	Header  http.Header
	Token   string        // sent as a bearer token
	Body    any           // url.Values and an Upload are sent as forms, anything else but nil as JSON
	Timeout time.Duration // 30 seconds if zero, none if negative
}

// StatusError is a reply other than 200 or 201.
type StatusError struct {
	Host   string
	Status int
	Body   string // its beginning
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s answered %d %s: %s", e.Host, e.Status, http.StatusText(e.Status), e.Body), ": ")
}

// Status returns the HTTP status that caused err, or 0.
func Status(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Status
	}
	return 0
}

// Do makes the call and decodes its JSON reply into out. A *[]byte gets the reply undecoded.
func (c Call) Do(ctx context.Context, client *http.Client, out any) error {
	if c.Timeout >= 0 {
		var cancel context.CancelFunc
		ctx, cancel = Within(ctx, cmp.Or(c.Timeout, 30*time.Second))
		defer cancel()
	}
	req, err := c.request(ctx)
	if err != nil {
		return err
	}
	host := req.URL.Host
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach %s: %w", host, failure.Err) // the URL may hold a sign-in code
	} else if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusCreated {
		start, _ := io.ReadAll(io.LimitReader(resp.Body, 300))
		body := strings.Join(strings.Fields(string(start)), " ")
		if c.Token != "" {
			body = strings.ReplaceAll(body, c.Token, "(the key)")
		}
		return &StatusError{Host: host, Status: resp.StatusCode, Body: body}
	}
	data, err := io.ReadAll(Bounded(resp.Body))
	if raw, ok := out.(*[]byte); ok {
		*raw = data
	} else if err == nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("cannot read the reply of %s: %w", host, err)
	}
	return nil
}

func (c Call) request(ctx context.Context) (*http.Request, error) {
	var body []byte
	contentType := "application/json"
	if form, ok := c.Body.(url.Values); ok {
		body, contentType = []byte(form.Encode()), "application/x-www-form-urlencoded"
	} else if upload, ok := c.Body.(Upload); ok {
		body, contentType = upload.encode()
	} else if c.Body != nil {
		var err error
		if body, err = json.Marshal(c.Body); err != nil {
			return nil, err
		}
	}
	req, err := http.NewRequestWithContext(ctx, c.Method, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	maps.Copy(req.Header, c.Header)
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", contentType)
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	return req, nil
}
