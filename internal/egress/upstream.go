package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	"golang.org/x/net/proxy"
)

// upstreamFor returns the user's own proxy for target, or nil if it is reached directly.
func (p *Proxy) upstreamFor(target Host, plainHTTP bool) (*url.URL, error) {
	setting := func(name string) string {
		return strings.TrimSpace(cmp.Or(p.opts.Getenv(strings.ToLower(name)), p.opts.Getenv(name)))
	}
	name := "HTTPS_PROXY"
	if plainHTTP {
		name = "HTTP_PROXY"
	}
	if setting(name) == "" {
		name = "ALL_PROXY"
	}
	if setting(name) == "" || isLoopbackName(target.Name) {
		return nil, nil
	}
	// The library ignores a proxy that it cannot read, so it is asked about NO_PROXY alone.
	exemptions := httpproxy.Config{HTTPSProxy: "proxy.invalid", NoProxy: setting("NO_PROXY")}
	if via, err := exemptions.ProxyFunc()(&url.URL{Scheme: "https", Host: target.String()}); via == nil {
		return nil, err
	}
	upstream, err := parseProxyURL(setting(name))
	if err != nil {
		return nil, fmt.Errorf("the user's %s %w", name, err)
	}
	return upstream, nil
}

// parseProxyURL never repeats its input, which may hold a password.
func parseProxyURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, errors.New("is not a URL such as http://proxy.example.org:3128; special characters in a password need percent-encoding")
	}
	port, supported := map[string]string{"http": "80", "https": "443", "socks5": "1080", "socks5h": "1080"}[u.Scheme]
	if !supported {
		return nil, errors.New("must start with http://, https://, socks5:// or socks5h://")
	}
	u.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	return u, nil
}

// dialThrough opens a stream to address through the proxy at via.
func dialThrough(ctx context.Context, dial DialFunc, via *url.URL, address string) (net.Conn, error) {
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := dial(dialing, "tcp", via.Host)
	if err != nil {
		return nil, err
	}
	return handshake(dialing, conn, via, address)
}

// handshake has the proxy at the other end of raw connect it to address. It closes raw on failure.
func handshake(ctx context.Context, raw net.Conn, via *url.URL, address string) (conn net.Conn, err error) {
	stop := context.AfterFunc(ctx, func() { raw.Close() })
	conn = raw
	switch via.Scheme {
	case "https":
		conn = tls.Client(raw, &tls.Config{ServerName: via.Hostname()})
		fallthrough
	case "http":
		err = requestTunnel(conn, via.User, address)
	default:
		var socks proxy.Dialer
		if socks, err = proxy.FromURL(via, connected{raw}); err == nil {
			_, err = socks.Dial("tcp", address)
		}
	}
	if !stop() {
		err = ctx.Err()
	}
	if err != nil {
		raw.Close()
		return nil, err
	}
	return conn, nil
}

// connected is a dialer whose connection is already made.
type connected struct{ conn net.Conn }

func (c connected) Dial(_, _ string) (net.Conn, error) { return c.conn, nil }

// tunnelError is a proxy's answer other than success.
type tunnelError struct{ status, body string }

func (e *tunnelError) Error() string { return fmt.Sprintf("it answered %.200q", e.status) }

func requestTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	request := fmt.Sprintf("CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n", address)
	if user != nil {
		password, _ := user.Password()
		request += "Proxy-Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)) + "\r\n"
	}
	if _, err := io.WriteString(conn, request+"\r\n"); err != nil {
		return err
	}
	// One byte at a time, because the server's greeting may follow in the same packet.
	var head []byte
	for b := make([]byte, 1); !bytes.HasSuffix(head, []byte("\n\r\n")) && !bytes.HasSuffix(head, []byte("\n\n")); head = append(head, b[0]) {
		if _, err := io.ReadFull(io.LimitReader(conn, int64(longestHeader-len(head))), b); err != nil {
			return fmt.Errorf("read the proxy's answer: %w", err)
		}
	}
	status, _, _ := strings.Cut(string(head), "\n")
	if fields := strings.Fields(status); len(fields) > 1 && strings.HasPrefix(fields[1], "2") {
		return nil
	}
	response, err := http.ReadResponse(bufio.NewReader(io.MultiReader(bytes.NewReader(head), io.LimitReader(conn, longestHeader))), nil)
	if err != nil {
		return fmt.Errorf("read the proxy's answer: %w", err)
	}
	defer response.Body.Close()
	defer conn.Close() // first, or closing the body would wait for all of it
	body, _ := io.ReadAll(io.LimitReader(response.Body, response.ContentLength))
	return &tunnelError{status: response.Status, body: strings.TrimSpace(string(body))}
}
