package harness

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Metrics returns the text of /metrics.
func (o *Operator) Metrics() string {
	o.t.Helper()
	text, err := fetch(o.MetricsURL + "/metrics")
	must(o.t, err)
	return text
}

// Metric sums the samples of a metric whose labels include all of those given, such as `type="Ready"`.
func (o *Operator) Metric(name string, labels ...string) (sum float64, found bool) {
	o.t.Helper()
	for line := range strings.Lines(o.Metrics()) {
		if (strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")) && containsAll(line, labels) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			must(o.t, err)
			sum, found = sum+value, true
		}
	}
	return sum, found
}

func fetch(url string) (string, error) {
	response, err := (&http.Client{Timeout: 30 * time.Second}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answers %s: %s", url, response.Status, body)
	}
	return string(body), err
}
