//go:build corpus

// Guard is an admission webhook for the tests' pods. It refuses an object whose spec.size is above 10.
package main

import (
	"encoding/json"
	"log"
	"net/http"
)

func review(w http.ResponseWriter, r *http.Request) {
	var in struct {
		Request struct {
			UID    string
			Object struct{ Spec struct{ Size int } }
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_ = json.NewEncoder(w).Encode(map[string]any{ // The API server reports a broken answer.
		"apiVersion": "admission.k8s.io/v1",
		"kind":       "AdmissionReview",
		"response": map[string]any{
			"uid":     in.Request.UID,
			"allowed": in.Request.Object.Spec.Size <= 10,
			"status":  map[string]any{"message": "a size may be at most 10"},
		},
	})
}

func main() {
	log.Fatal(http.ListenAndServeTLS(":8443", "/tls/tls.crt", "/tls/tls.key", http.HandlerFunc(review)))
}
