package proxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	socks "golang.org/x/net/proxy"
)

// dialWait is that of net/http's own transport.
const dialWait = 30 * time.Second

// refusal is the answer of the user's own proxy, which the client is to get in turn.
type refusal struct{ status int }

func (r refusal) Error() string { return "your HTTP proxy answered " + http.StatusText(r.status) }

// dial connects to HOST:PORT as the command would have: through the user's proxy, or directly.
func (u *Upstream) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	var direct net.Dialer
	via, err := u.forward(&url.URL{Scheme: "https", Host: address})
	switch {
	case err != nil:
		return nil, errors.New("your HTTP proxy's URL is not valid") // It may hold a password.
	case via == nil:
		return direct.DialContext(ctx, "tcp", address)
	case via.Scheme == "socks5", via.Scheme == "socks5h":
		dialer, err := socks.FromURL(via, &direct)
		if err != nil {
			return nil, err
		}
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", address)
	}
	conn, err := direct.DialContext(ctx, "tcp", addressOf(via))
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	tunnel := conn
	if via.Scheme == "https" {
		tunnel = tls.Client(conn, &tls.Config{ServerName: via.Hostname(), RootCAs: u.roots()})
	}
	if err := askForTunnel(tunnel, via.User, address); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tunnel, nil
}

// addressOf returns the HOST:PORT of an http or https URL.
func addressOf(u *url.URL) string {
	usual := "80"
	if u.Scheme == "https" {
		usual = httpsPort
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), usual))
}

func askForTunnel(conn net.Conn, user *url.Userinfo, address string) error {
	req := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		req.Header.Set("Proxy-Authorization",
			"Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	res, err := http.ReadResponse(bufio.NewReader(byteByByte{conn}), req) //nolint:bodyclose // The body is the tunnel.
	if err == nil && res.StatusCode/100 != 2 {
		return refusal{res.StatusCode}
	}
	return err
}

// byteByByte keeps a buffer from taking the tunnel's first bytes along with the proxy's answer.
type byteByByte struct{ net.Conn }

func (c byteByByte) Read(p []byte) (int, error) { return c.Conn.Read(p[:min(len(p), 1)]) }
