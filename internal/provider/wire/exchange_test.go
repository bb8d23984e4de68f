package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"kilogo/internal/llm"
)

// ask speaks a protocol in which "token" is text and "end" the finish.
func ask(ctx context.Context, e Endpoint, emit func(llm.Event)) error {
	_, err := e.Stream(ctx, llm.Request{}, emit, Exchange{
		Path: "/talk", Body: NewBody(Object{"a": 1}, nil, "list"),
		Read: func(r io.Reader, draft *Draft) error {
			text := draft.Open(llm.Text)
			return Events(r, func(data []byte) error {
				if string(data) == "end" {
					draft.Finish = llm.Stop
					return ErrDone
				}
				draft.Write(text, strings.TrimPrefix(string(data), "hello"))
				return nil
			})
		},
	})
	return err
}

func wantFailure(t *testing.T, err error, kind llm.Failure, says string) {
	t.Helper()
	if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Failure != kind || !strings.Contains(failure.Message, says) {
		t.Errorf("got %#v, want failure %d that says %q", err, kind, says)
	}
}

// paced is a server in memory. It plays events and pauses, and then keeps the stream open.
type paced []any

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	body, w := io.Pipe()
	context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
	go func() {
		for _, step := range p {
			pause, isPause := step.(time.Duration)
			if !isPause {
				fmt.Fprintf(w, "data: %s\n\n", step)
			}
			select {
			case <-time.After(pause):
			case <-r.Context().Done():
				return
			}
		}
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
}

func TestOnlySilenceIsLimited(t *testing.T) {
	var trickle paced
	for range 200 {
		trickle = append(trickle, "token", 59*time.Second)
	}
	for name, test := range map[string]struct {
		server   paced
		consumer time.Duration
		says     string
	}{
		"a slow first token after a quick greeting": {server: paced{"hello", 14 * time.Minute, "token", "end"}},
		"a reply that takes hours":                  {server: append(trickle, "end")},
		"a slow consumer":                           {server: paced{"token", "token", "end"}, consumer: time.Hour},
		"no first token":                            {server: paced{"hello"}, says: "15m0s before the reply began"},
		"a stall":                                   {server: paced{"token", 61 * time.Second, "end"}, says: "1m0s in mid-reply"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				err := ask(t.Context(), Endpoint{
					BaseURL: "http://models.example.org", Client: &http.Client{Transport: test.server},
					FirstByteTimeout: 15 * time.Minute, StallTimeout: time.Minute,
				}, func(llm.Event) { time.Sleep(test.consumer) })
				if test.says != "" {
					wantFailure(t, err, llm.Transient, test.says)
				} else if err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other server was asked") }))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body, _ := io.ReadAll(r.Body); r.URL.Path {
		case "/away/talk":
			http.Redirect(w, r, other.URL+"/talk", http.StatusTemporaryRedirect)
		case "/moved/talk":
			http.Redirect(w, r, "/talk", http.StatusPermanentRedirect)
		default:
			if string(body) == `{"a":1,"list":[]}` {
				fmt.Fprint(w, "data: end\n\n")
			}
		}
	}))
	defer server.Close()
	wantFailure(t, ask(t.Context(), Endpoint{BaseURL: server.URL + "/away"}, nil), llm.Rejected, other.URL)
	if err := ask(t.Context(), Endpoint{BaseURL: server.URL + "/moved"}, nil); err != nil {
		t.Error(err)
	}
}

func TestNoCredentialInAnyMessage(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, fmt.Sprint("echo ", r.URL, r.Header), http.StatusBadRequest)
	}))
	e := Endpoint{
		BaseURL: server.URL + "?key=hush-in-query", Header: http.Header{"X-Team-Token": {"hush-in-header"}},
		Authorize: func(r *http.Request) error {
			r.Header.Set("Authorization", "Bearer hush-from-signer")
			return nil
		},
	}
	echoed := ask(t.Context(), e, nil)
	wantFailure(t, echoed, llm.Rejected, "echo /talk")
	server.Close()
	refused := ask(t.Context(), e, nil)
	if wantFailure(t, refused, llm.Transient, "cannot reach 127.0.0.1"); !errors.As(refused, new(Unreachable)) {
		t.Errorf("%#v is not Unreachable", refused)
	}
	broken := ask(t.Context(), Endpoint{BaseURL: server.URL, APIKey: "hush-with\nbreak"}, nil)
	wantFailure(t, broken, llm.Rejected, "line break")
	if all := fmt.Sprint(echoed, refused, broken); strings.Contains(all, "hush") {
		t.Errorf("a credential shows: %s", all)
	}
}

func TestMistakesInTheSetUpAreNotRetried(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	wantFailure(t, ask(t.Context(), Endpoint{BaseURL: server.URL}, nil), llm.Rejected, "SSL_CERT_FILE")
	wantFailure(t, ask(t.Context(), Endpoint{BaseURL: "localhost:8080/v1"}, nil), llm.Rejected, "http://")
	expired := func(*http.Request) error { return errors.New("the sign-in has expired") }
	wantFailure(t, ask(t.Context(), Endpoint{BaseURL: server.URL, Authorize: expired}, nil), llm.Auth, "expired")
}

func TestAServerWithoutTLSIsNotRetried(t *testing.T) {
	for _, answer := range []string{"HTTP/1.1 400 Bad Request\r\n\r\n", "<!DOCTYPE HTML>"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		go func() {
			if conn, err := listener.Accept(); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, answer)
				_, _ = io.Copy(io.Discard, conn)
			}
		}()
		wantFailure(t, ask(t.Context(), Endpoint{BaseURL: "https://" + listener.Addr().String()}, nil), llm.Rejected, "baseURL with http://")
		listener.Close()
	}
}

func TestAddress(t *testing.T) {
	for base, want := range map[string]string{
		" https://example.org/v1/" + "\n":  "https://example.org/v1/a%2Fb?alt=sse",
		"https://example.org/v1/a%2Fb":     "https://example.org/v1/a%2Fb?alt=sse",
		"HTTPS://example.org?api-version=": "https://example.org/a%2Fb?api-version=&alt=sse",
	} {
		if got, err := (&Endpoint{BaseURL: base}).address("/a%2Fb?alt=sse"); err != nil || got.String() != want {
			t.Errorf("%q: got %v, %v", base, got, err)
		}
	}
}
