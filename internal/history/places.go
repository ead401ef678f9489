package history

import (
	"encoding/json"

	"windvane.dev/windvane/internal/values"
)

const (
	// placesAnnotation holds a record's FromSecrets. It is not in the ledger, because
	// whoever is shown the values must have it, and a tenant may not read ledgers.
	placesAnnotation = "windvane.dev/from-secrets"
	// longestPlaces is well within what annotations may hold. More are left unknown.
	longestPlaces = 32 << 10
)

func annotationsFor(places values.Places) map[string]string {
	text, err := json.Marshal(places)
	if places == nil || err != nil || len(text) > longestPlaces {
		return nil
	}
	return map[string]string{placesAnnotation: string(text)}
}

func placesIn(annotations map[string]string) (places values.Places) {
	if json.Unmarshal([]byte(annotations[placesAnnotation]), &places) != nil {
		return nil
	}
	return places
}
