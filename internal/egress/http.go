package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"
)

type (
	visitKey struct{}
	routeKey struct{}
)

// visit is one client's time with the HTTP server: a listener that yields it, and then waits for it
// to be closed.
type visit struct {
	*client
	pinned   Host // the target of the tunnel that the client speaks in, if it does
	accepted bool
	over     chan struct{}
	finish   func()
}

type visitListener struct{ *visit }

func (l visitListener) Accept() (net.Conn, error) {
	if !l.accepted {
		l.accepted = true
		return l.visit, nil
	}
	<-l.over
	return nil, net.ErrClosed
}

func (l visitListener) Close() error   { return nil }
func (l visitListener) Addr() net.Addr { return l.LocalAddr() }

func (v *visit) Close() error {
	defer v.finish()
	return v.client.Close()
}

// CloseWrite lets the server deliver an answer to a client that is still sending.
func (v *visit) CloseWrite() error {
	closeWrite(v.Conn)
	return nil
}

// serveHTTP returns when c is closed.
func (p *Proxy) serveHTTP(c *client, pinned Host) {
	_ = c.SetDeadline(time.Time{})
	v := &visit{client: c, pinned: pinned, over: make(chan struct{})}
	v.finish = sync.OnceFunc(func() { close(v.over) })
	_ = p.web.Serve(visitListener{v})
}

func (p *Proxy) setUpHTTP() {
	p.web = &http.Server{
		Handler:           http.HandlerFunc(p.handle),
		ReadHeaderTimeout: handshakeTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    longestHeader,
		ErrorLog:          log.New(io.Discard, "", 0), // a client's mistakes are not for the user's terminal
		ConnContext: func(_ context.Context, conn net.Conn) context.Context {
			return context.WithValue(p.life, visitKey{}, conn)
		},
		Protocols: new(http.Protocols),
	}
	p.web.Protocols.SetHTTP1(true)
	transport := func(dial DialFunc) *http.Transport {
		return &http.Transport{
			DialContext:           dial,
			Proxy:                 func(r *http.Request) (*url.URL, error) { return r.Context().Value(routeKey{}).(route).upstream, nil },
			DisableCompression:    true,
			MaxIdleConns:          64,
			MaxIdleConnsPerHost:   16,
			IdleConnTimeout:       30 * time.Second,
			TLSHandshakeTimeout:   handshakeTimeout,
			ExpectContinueTimeout: time.Second,
		}
	}
	p.chained = transport(p.opts.Dial)
	p.direct = transport(func(ctx context.Context, _, _ string) (net.Conn, error) {
		return p.dialAny(ctx, ctx.Value(routeKey{}).(route).addrs)
	})
}

func (p *Proxy) handle(w http.ResponseWriter, r *http.Request) {
	v := r.Context().Value(visitKey{}).(*visit)
	tunnelled := v.pinned != Host{}
	credentials := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
	if _, password, _ := credentials.BasicAuth(); !tunnelled && !p.accepts(password) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="kilogo"`)
		http.Error(w, "The sandbox's proxy needs the password that is in HTTP_PROXY.", http.StatusProxyAuthRequired)
		return
	}
	if tunnelled && r.URL.Host == "" {
		r.URL.Scheme, r.URL.Host = "http", cmp.Or(r.Host, v.pinned.Name)
	}
	target, err := requestTarget(r)
	switch {
	case err != nil:
		http.Error(w, err.Error(), http.StatusBadRequest)
	case tunnelled && (target != v.pinned || r.Method == http.MethodConnect):
		fail(w, target, p.refuse(v.pinned, Host{}, fmt.Sprintf("a request inside the tunnel was for %s", target)))
	case r.Method == http.MethodConnect:
		p.serveConnect(w, v, target)
	default:
		p.forward(w, r, target)
	}
}

func requestTarget(r *http.Request) (Host, error) {
	if r.Method == http.MethodConnect {
		return parseTarget(r.URL.Host)
	}
	if r.URL.Scheme != "http" && r.URL.Scheme != "https" {
		return Host{}, errors.New("this is the sandbox's proxy: it takes CONNECT, or a request for a whole http:// or https:// URL")
	}
	return parseTarget(Target(r.URL))
}

func (p *Proxy) serveConnect(w http.ResponseWriter, v *visit, target Host) {
	_, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		fail(w, target, err)
		return
	}
	defer v.Close()
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	v.ahead = append(append([]byte(nil), early...), v.ahead...)
	p.tunnel(v.client, target, func(err error) {
		if err == nil {
			_, _ = io.WriteString(v, "HTTP/1.1 200 Connection established\r\n\r\n")
			return
		}
		code, message := explain(target, err)
		writeStatus(v, code, message)
	})
}

func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, target Host) {
	var way route
	err := p.admit(r.Context(), target)
	if err == nil {
		way, err = p.route(r.Context(), target, r.URL.Scheme == "http")
	}
	if err != nil {
		fail(w, target, err)
		return
	}
	forwarder := httputil.ReverseProxy{
		Transport:     p.direct,
		FlushInterval: -1,
		ErrorLog:      p.web.ErrorLog,
		ErrorHandler:  func(w http.ResponseWriter, _ *http.Request, err error) { fail(w, target, err) },
		// The server has already put the URL's host in place of the client's Host header.
		Rewrite: func(pr *httputil.ProxyRequest) {
			pr.Out.URL.Host, pr.Out.URL.RawQuery = target.String(), r.URL.RawQuery
			if !target.isAddress() {
				pr.Out.Host = strings.TrimSuffix(target.String(), map[string]string{"http": ":80", "https": ":443"}[r.URL.Scheme])
			}
		},
	}
	if way.upstream != nil {
		forwarder.Transport = p.chained
		forwarder.ModifyResponse = func(response *http.Response) error {
			if response.StatusCode == http.StatusProxyAuthRequired {
				return fmt.Errorf("the user's proxy at %s wants other credentials", way.upstream.Host)
			}
			return nil
		}
	}
	// Otherwise an early answer would cut off the rest of an upload.
	_ = http.NewResponseController(w).EnableFullDuplex()
	forwarder.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), routeKey{}, way)))
}

func explain(target Host, err error) (code int, message string) {
	if IsRefusal(err) {
		return http.StatusForbidden, err.Error()
	}
	return http.StatusBadGateway, fmt.Sprintf("The sandbox allows %s, but could not reach it: %v", target, err)
}

func fail(w http.ResponseWriter, target Host, err error) {
	code, message := explain(target, err)
	http.Error(w, message, code)
}

// writeStatus puts the message in the status line too: of a failed CONNECT, clients show no more.
func writeStatus(w io.Writer, code int, message string) {
	phrase := strings.Join(strings.FieldsFunc(message, func(c rune) bool { return c <= ' ' || c > '~' }), " ")
	_, _ = fmt.Fprintf(w, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n", code, phrase, len(message)+1, message)
}
