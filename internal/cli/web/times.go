package web

import (
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"
)

var utcTime = regexp.MustCompile(`\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// localTimes writes each RFC 3339 time in a text as on the reader's clock, which is that of now.
func localTimes(text string, now time.Time) string {
	return utcTime.ReplaceAllStringFunc(text, func(stamp string) string {
		at, err := time.Parse(time.RFC3339, stamp)
		if err != nil {
			return stamp
		}
		at = at.In(now.Location())
		layout := "Mon 2 Jan 15:04 MST"
		if at.Format(time.DateOnly) == now.Format(time.DateOnly) {
			layout = "15:04 MST"
		}
		distance := duration.HumanDuration(at.Sub(now).Abs())
		if at.Before(now) {
			return at.Format(layout) + " (" + distance + " ago)"
		}
		return at.Format(layout) + " (in " + distance + ")"
	})
}
