package egress

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
)

// Env returns the variables that send programs to the proxy at address, a host:port. A command's
// own loopback stays direct, so that it reaches the servers that other commands started.
func Env(address, token string) []string {
	via := url.URL{Scheme: "http", Host: address}
	if token != "" {
		via.User = url.UserPassword("kilogo", token)
	}
	const direct = "localhost,127.0.0.1,::1"
	env := []string{
		"NO_PROXY=" + direct, "no_proxy=" + direct,
		"NODE_USE_ENV_PROXY=1",
		fmt.Sprintf("JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=%[1]s -Dhttp.proxyPort=%[2]s -Dhttps.proxyHost=%[1]s -Dhttps.proxyPort=%[2]s", via.Hostname(), via.Port()),
	}
	// ALL_PROXY is HTTP too: some Python clients fail at start if it names SOCKS.
	for _, name := range []string{"HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		env = append(env, name+"="+via.String())
	}
	return env
}

// Tunnel joins in and out to address, a host:port, through the proxy at proxyURL, as ssh expects of
// a ProxyCommand. It returns when the server has no more to say.
func Tunnel(ctx context.Context, proxyURL, address string, in io.Reader, out io.Writer) error {
	via, err := parseProxyURL(proxyURL)
	if err != nil {
		return fmt.Errorf("the proxy's address %w", err)
	}
	target, err := parseTarget(address)
	if err != nil {
		return err
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", via.Host)
	if err == nil {
		conn, err = handshake(ctx, conn, via, target.String()) // with no time limit: the user may be asked
	}
	if refused, ok := errors.AsType[*tunnelError](err); ok && refused.body != "" {
		return errors.New(refused.body)
	}
	if err != nil {
		return fmt.Errorf("reach %s through the proxy at %s: %w", target, via.Host, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, in) // a broken connection shows in the other direction
		closeWrite(conn)
	}()
	_, err = io.Copy(out, conn)
	return err
}
