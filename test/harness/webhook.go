package harness

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
)

// ServeWebhook serves an admission webhook until the test ends, and returns its clientConfig as YAML on one line.
func (h *H) ServeWebhook(handler http.HandlerFunc) string {
	server := httptest.NewTLSServer(handler)
	h.T.Cleanup(server.Close)
	h.T.Cleanup(server.CloseClientConnections) // Close would wait for a call that hangs
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return fmt.Sprintf("{url: %q, caBundle: %s}", server.URL, base64.StdEncoding.EncodeToString(authority))
}
