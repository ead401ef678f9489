// Package redact keeps known secrets out of messages.
package redact

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

const (
	// shortest is the length below which a value says nothing, and would only garble the message.
	shortest = 3
	// distinct is the length from which a value is masked even inside a longer word.
	distinct = 8
)

var userinfo = regexp.MustCompile(`(\w://)[^/@\s"]+@`)

// Text masks the secrets in a message: as they are, line by line, quoted,
// escaped and in base64. It also masks the credentials in any URL.
func Text(message string, secrets []string) string {
	var found []string
	for _, secret := range secrets {
		for _, form := range forms(secret) {
			if len(form) >= shortest && form != "true" && form != "false" && form != "null" && strings.Contains(message, form) {
				found = append(found, form)
			}
		}
	}
	message = userinfo.ReplaceAllString(message, "${1}"+Mask+"@")
	if len(found) == 0 {
		return message
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	var out strings.Builder
	for at := 0; at < len(message); {
		match := slices.IndexFunc(found, func(form string) bool {
			return strings.HasPrefix(message[at:], form) && (len(form) >= distinct || (!inWord(message, at-1) && !inWord(message, at+len(form))))
		})
		if match < 0 {
			out.WriteByte(message[at])
			at++
			continue
		}
		out.WriteString(Mask)
		at += len(found[match])
	}
	return out.String()
}

func forms(secret string) []string {
	quoted := strconv.Quote(secret)
	all := []string{
		secret,
		quoted[1 : len(quoted)-1],
		url.QueryEscape(secret),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
	for line := range strings.Lines(secret) {
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
