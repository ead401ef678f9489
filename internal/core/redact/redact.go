// Package redact keeps known secrets out of messages.
package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Mask is shown in place of a secret.
const Mask = "[redacted]"

const (
	// Shortest is the least length of a secret that is masked. Masking shorter ones would make messages unreadable.
	Shortest = 3
	// distinctLength is the length from which a value is masked even inside a longer word.
	distinctLength = 8
)

var userinfo = regexp.MustCompile(`(\w://)[^/\s"]+@`)

// Text masks the secrets in a message, whether they appear whole, line by line, quoted, escaped or in base64. It also
// masks the credentials in any URL. Masking a message twice changes nothing.
func Text(message string, secrets []string) string { return Masker(secrets)(message) }

// URL masks the login and the query of an address, either of which may be a credential.
func URL(address string) string {
	if before, _, found := strings.Cut(address, "?"); found {
		address = before + "?" + Mask
	}
	return Text(address, nil)
}

// Masker returns a function that does what [Text] does, for use on many messages.
func Masker(secrets []string) func(string) string {
	all := []string{Mask}
	for _, secret := range secrets {
		for _, form := range slices.Concat(encodings(secret), lines(secret)) {
			if len(form) >= Shortest && form != "true" && form != "false" && form != "null" {
				all = append(all, form)
			}
		}
	}
	slices.Sort(all)
	all = slices.Compact(all)
	return func(message string) string { return mask(message, all) }
}

// Words masks exact occurrences of the texts, however short they are.
func Words(message string, texts []string) string {
	texts = slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" })
	texts = append(texts, Mask)
	slices.Sort(texts)
	return mask(message, texts)
}

// Shown returns the secrets that appear in the texts in any known encoding. If only some lines of a secret appear, it
// returns those lines.
func Shown(secrets []string, texts ...string) (shown []string) {
	shows := func(secret string) bool {
		return len(secret) >= Shortest && slices.ContainsFunc(encodings(secret), func(form string) bool {
			return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, form) })
		})
	}
	for _, secret := range secrets {
		if shows(secret) {
			shown = append(shown, secret)
		} else if strings.Contains(secret, "\n") {
			shown = append(shown, slices.DeleteFunc(lines(secret), func(line string) bool { return !shows(line) })...)
		}
	}
	slices.Sort(shown)
	return slices.Compact(shown)
}

// mask replaces each occurrence of the texts, which are sorted. Those that overlap or touch become one Mask.
func mask(message string, texts []string) string {
	var out strings.Builder
	hiddenUntil, hiding := 0, false
	for at := range len(message) {
		hiddenUntil = max(hiddenUntil, at+longestAt(message, at, texts))
		if at >= hiddenUntil {
			out.WriteByte(message[at])
		} else if !hiding {
			out.WriteString(Mask)
		}
		hiding = at < hiddenUntil
	}
	return userinfo.ReplaceAllString(out.String(), "${1}"+Mask+"@")
}

// longestAt returns the length of the longest text that is to be masked at a place in a message, or zero. It searches
// the sorted texts, because a release may have thousands of secrets and as many lines to mask.
func longestAt(message string, start int, texts []string) int {
	for rest := message[start:]; rest != ""; {
		at, found := slices.BinarySearch(texts, rest)
		n := len(rest)
		switch {
		case found && (n >= distinctLength || (!inWord(message, start-1) && !inWord(message, start+n))):
			return n
		case at == 0:
			return 0
		}
		// Any shorter text that rest begins with is also the beginning of the text before rest.
		before, shared := texts[at-1], 0
		for shared < min(len(before), n) && before[shared] == rest[shared] {
			shared++
		}
		rest = rest[:shared]
	}
	return 0
}

func encodings(secret string) []string {
	quoted := strconv.Quote(secret)
	encoded, _ := json.Marshal(secret) // encoding a string cannot fail
	return []string{
		secret,
		quoted[1 : len(quoted)-1],
		string(encoded[1 : len(encoded)-1]),
		url.QueryEscape(secret),
		base64.StdEncoding.EncodeToString([]byte(secret)),
	}
}

func lines(secret string) (all []string) {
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
