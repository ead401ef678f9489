package remote

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Client reaches servers with one source's credentials.
type Client struct {
	*Network

	id          string
	home        *url.URL
	secret      map[string][]byte
	credentials credentials
	// own presents the client certificate, and so is only for the source's own server.
	own, others *http.Transport
}

// NewClient binds the data of a source's Secrets to the server in its URL, home.
func (n *Network) NewClient(home *url.URL, secret, certSecret map[string][]byte) (*Client, error) {
	credentials, err := parseCredentials(home, secret)
	if err != nil {
		return nil, err
	}
	settings, err := parseTLS(secret, certSecret)
	if err != nil {
		return nil, err
	}
	c := &Client{Network: n, home: home, secret: secret, credentials: credentials, others: n.shared}
	if settings.roots != nil {
		c.others = n.newTransport(&tls.Config{RootCAs: settings.roots})
	}
	c.own = c.others
	if settings.certificate != nil {
		c.own = n.newTransport(&tls.Config{RootCAs: settings.roots, Certificates: []tls.Certificate{*settings.certificate}})
	}
	if len(secret)+len(certSecret) > 0 || home.User != nil {
		c.id = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", origin(home), home.User.String(), secret, certSecret)))
	}
	return c, nil
}

// Close drops the idle connections that only this client uses.
func (c *Client) Close() {
	for _, transport := range []*http.Transport{c.own, c.others} {
		if transport != c.shared {
			transport.CloseIdleConnections()
		}
	}
}

// Secret returns one key of the source's Secret.
func (c *Client) Secret(key string) []byte { return c.secret[key] }

// Home returns the source's own URL.
func (c *Client) Home() *url.URL { return c.home }

// RegistryLogin returns the login for a registry's host and port, or the zero Login.
func (c *Client) RegistryLogin(host string) Login {
	if login, ok := c.credentials.registries[registryKey(host)]; ok {
		return login
	}
	// One server can be both a registry and the source's own Helm or git repository.
	login, _ := c.credentials.loginFor(&url.URL{Scheme: "https", Host: host})
	return login
}

// NamedRepository returns the URL that the Secret's repositories.yaml gives a name, or nil.
func (c *Client) NamedRepository(name string) *url.URL {
	for _, s := range c.credentials.sites {
		if s.name == name && name != "" {
			return s.url
		}
	}
	return nil
}

// HTTP returns a client that sends each server its own login, on redirects too.
// Pass its errors through Explain.
func (c *Client) HTTP() *http.Client {
	return &http.Client{Transport: roundTripper{c}, CheckRedirect: checkRedirect}
}

func checkRedirect(req *http.Request, via []*http.Request) error {
	if len(via) >= 10 {
		return &Error{Text: "the server redirects without end"}
	}
	if via[len(via)-1].URL.Scheme == "https" && req.URL.Scheme != "https" {
		return &Error{Text: "the server redirects from HTTPS to plain HTTP, which is refused"}
	}
	// net/http would pass the query on as the referrer, and the login to other ports and to subdomains.
	req.Header.Del("Referer")
	if origin(req.URL) != origin(via[0].URL) {
		req.Header.Del("Authorization")
		if req.Body != nil && req.Body != http.NoBody {
			return &Error{Text: "the server redirects a POST to another server, which is refused"}
		}
	}
	return nil
}

type roundTripper struct{ *Client }

func (c roundTripper) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, err := c.admit(req.Context(), req.URL)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(c.Patience, func() { cancel(c.silent()) })
	body := &watchedBody{client: c.Client, ctx: ctx, cancel: cancel, silence: silence}

	req = req.Clone(ctx)
	if req.Header.Get("User-Agent") == "" {
		req.Header.Set("User-Agent", c.userAgent)
	}
	if login, ok := c.credentials.loginFor(req.URL); ok && req.Header.Get("Authorization") == "" {
		req.Header.Set("Authorization", login.header())
	}
	transport := c.others
	if origin(req.URL) == origin(&url.URL{Scheme: "https", Host: c.home.Host}) {
		transport = c.own
	}
	resp, err := transport.RoundTrip(req)
	silence.Stop()
	if err != nil {
		defer cancel(nil)
		return nil, body.explain(err)
	}
	body.ReadCloser, resp.Body = resp.Body, body
	return resp, nil
}

// watchedBody ends a download that stalls, however long a moving one takes.
type watchedBody struct {
	io.ReadCloser
	client  *Client
	ctx     context.Context
	cancel  context.CancelCauseFunc
	silence *time.Timer
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.client.Patience)
	n, err := b.ReadCloser.Read(p)
	b.silence.Stop()
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.explain(err)
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.cancel(nil)
	return b.ReadCloser.Close()
}

func (b *watchedBody) explain(err error) error {
	if cause := context.Cause(b.ctx); cause != nil {
		err = cause
	}
	return b.client.Explain(err)
}
