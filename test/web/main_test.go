// Package web tests `windvane ui` in Chromium.
package web

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"windvane.dev/windvane/internal/testenv"
	"windvane.dev/windvane/test/harness"
)

var screenshots = flag.String("screenshots", "", "a `folder` for pictures of the pages")

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// serve runs `windvane ui` until the test ends or stop is called, and returns the address that it prints.
func serve(h *harness.H, args ...string) (address string, stop func()) {
	h.T.Helper()
	cmd := h.Command(context.Background(), "windvane", append([]string{"ui", "--system-namespace", h.Operator.SystemNamespace}, args...)...)
	out, err := cmd.StdoutPipe()
	h.Must(err)
	cmd.Stderr = h.T.Output()
	h.Must(cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait tells if it had ended
		if err := cmd.Wait(); err != nil {
			h.T.Errorf("windvane ui: %v", err)
		}
	})
	h.T.Cleanup(stop)
	line, err := bufio.NewReader(out).ReadString('\n')
	h.Must(err)
	return strings.TrimSpace(strings.TrimPrefix(line, "Open ")), stop
}

// browser is a Chromium of the test's own. An uncaught exception, or a breach of the content policy, fails the test.
type browser struct {
	*harness.H
	ctx  context.Context
	root string
	// stop ends the server.
	stop func()
}

func browse(h *harness.H, args ...string) *browser {
	h.T.Helper()
	b := &browser{H: h}
	b.root, b.stop = serve(h, args...)
	ctx, end := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testenv.Tool(h.T, "chromium")), chromedp.WindowSize(1280, 800),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	h.T.Cleanup(end)
	b.ctx, end = chromedp.NewContext(ctx)
	messages := chromedp.Console(b.ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		for m, err := range messages {
			if err != nil {
				return
			} else if m.IsException() || m.Source == "security" {
				h.T.Errorf("the browser's console: %s", m)
			}
		}
	})
	h.T.Cleanup(func() { end(); listening.Wait() })
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, b.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func do[T any](b *browser, action chromedp.Action[T]) T {
	b.T.Helper()
	result, err := run(b, action)
	b.Must(err)
	return result
}

func (b *browser) open(path string) {
	b.T.Helper()
	do(b, chromedp.Navigate(b.root+path))
}

func (b *browser) click(selector string) {
	b.T.Helper()
	b.holds(fmt.Sprintf("document.readyState == 'complete' && document.querySelector(%q) != null", selector))
	do(b, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(keys string) {
	b.T.Helper()
	do(b, chromedp.KeyEvent(keys))
}

// choose picks an option of a list by typing it.
func (b *browser) choose(name, option string) {
	b.T.Helper()
	b.holds(fmt.Sprintf("document.readyState == 'complete' && !document.querySelector('select[name=%s]').focus()", name))
	b.press(option)
}

// holds waits until an expression is true.
func (b *browser) holds(expression string) {
	b.T.Helper()
	b.Await(expression, func() error {
		ok, err := run(b, chromedp.Evaluate[bool](expression))
		if err == nil && !ok {
			text, _ := run(b, chromedp.Evaluate[string]("document.body.innerText"))
			return fmt.Errorf("it is false, on the page:\n%s", text)
		}
		return err
	})
}

// text is an expression for what all elements of a selector show, with single spaces.
func text(selector string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" ").replace(/\s+/g, " ").trim()`, selector)
}

// shows waits until the elements of a selector show all the parts.
func (b *browser) shows(selector string, parts ...string) {
	b.T.Helper()
	for _, part := range parts {
		b.holds(fmt.Sprintf("%s.includes(%q)", text(selector), part))
	}
}

// lists waits until the page's items are exactly these, in this order.
func (b *browser) lists(names string) {
	b.T.Helper()
	b.holds(fmt.Sprintf("%s == %q", text("a.item"), names))
}

// confirm opens a button's dialog, which must show the parts, and confirms it.
func (b *browser) confirm(button string, parts ...string) {
	b.T.Helper()
	b.click(button)
	b.shows("dialog[open]", parts...)
	b.click("dialog .primary")
}

func (b *browser) scheme(name string) {
	b.T.Helper()
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}},
	})
	b.Must(err)
}

// fits requires that the page has no sideways overflow, and that no card cuts its content, on a phone and on a laptop.
func (b *browser) fits(name string) {
	b.T.Helper()
	for _, screen := range []struct {
		width  int64
		scheme string
	}{{360, "dark"}, {1280, "light"}} {
		do(b, chromedp.EmulateViewport(screen.width, 800))
		b.scheme(screen.scheme)
		b.holds(fmt.Sprintf("innerWidth == %d && [...document.querySelectorAll('html, .card')].every(e => e.scrollWidth <= e.clientWidth)", screen.width))
		if *screenshots != "" {
			b.Must(os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, screen.width)), do(b, chromedp.FullScreenshot(100)), 0o600))
		}
	}
}

// publish adds versions of the chart "shop", whose objects are named after the release.
func publish(h *harness.H, versions ...string) {
	for _, version := range versions {
		h.Publish("shop", version, harness.Values("image: sandbox/ok\ncolour: none\n"), harness.Templates(
			harness.Deployment("{{ .Release.Name }}", "{{ .Values.image }}:{{ .Chart.Version }}"),
			harness.ConfigMap("{{ .Release.Name }}", "{{ .Values.colour }}")))
	}
}

func install(h *harness.H, name, spec string) *harness.Release {
	h.T.Helper()
	return h.Release(name, "source: {helm: {chart: shop, version: 1.0.0}}\n"+spec)
}
