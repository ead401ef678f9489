// Package web tests `windvane ui` in Chromium.
package web

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync"
	"testing"

	"windvane.dev/windvane/test/harness"
)

func TestMain(m *testing.M) {
	code := harness.Main(m)
	endChromium()
	os.Exit(code)
}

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
