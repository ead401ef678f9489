package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"sync"

	admissionv1 "k8s.io/api/admission/v1"

	"windvane.dev/windvane/test/harness"
)

// webhook admits the NetworkPolicies of one namespace, unless it hangs.
type webhook struct {
	mu sync.Mutex
	// answering is closed unless it hangs.
	answering chan struct{}
	// callers has the objects that it was asked about since it last began to hang.
	callers map[string]bool
}

func newWebhook(h *harness.H) *webhook {
	w := &webhook{}
	w.hang()
	w.answer()
	config := h.ServeWebhook(w.ServeHTTP)
	h.Apply(fmt.Sprintf(`
		apiVersion: admissionregistration.k8s.io/v1
		kind: ValidatingWebhookConfiguration
		metadata: {name: %[1]s}
		webhooks:
		- name: hangs.example.com
		  admissionReviewVersions: [v1]
		  sideEffects: None
		  timeoutSeconds: 30
		  clientConfig: %[2]s
		  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
		  rules:
		  - {apiGroups: [networking.k8s.io], apiVersions: [v1], resources: [networkpolicies], operations: [CREATE, UPDATE]}`,
		h.Namespace, config))
	return w
}

func (w *webhook) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(out, err.Error(), http.StatusBadRequest)
		return
	}
	w.mu.Lock()
	w.callers[review.Request.Name] = true
	answering := w.answering
	w.mu.Unlock()
	select {
	case <-r.Context().Done():
	case <-answering:
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(out).Encode(review) // the API server may have gone
	}
}

func (w *webhook) hang() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.answering, w.callers = make(chan struct{}), map[string]bool{}
}

func (w *webhook) answer() {
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.answering)
}

func (w *webhook) met() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.callers)
}
