package values

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Strings returns each scalar that layer contributes, in the forms in which a
// message may show it: numbers with and without an exponent, and text of
// several lines both whole and line by line. The result is sorted and has no
// empty string. A layer that Merge refuses contributes nothing.
func Strings(layer Layer) []string {
	_, value, err := layer.parse()
	if err != nil {
		return nil
	}
	found := slices.DeleteFunc(appendScalars(nil, value), func(s string) bool { return s == "" })
	slices.Sort(found)
	return slices.Compact(found)
}

// Beneath returns the scalars that other values have in the places that a layer fills.
func Beneath(layer Layer, other map[string]any) []string {
	at, value, _ := layer.parse() // a path is known even where its value is not
	if layer.Ref.Path != "" {
		value = ""
	}
	filled, _ := at.set(map[string]any{}, value).(map[string]any)
	return slices.DeleteFunc(appendBeneath(nil, filled, other), func(s string) bool { return s == "" })
}

func appendBeneath(found []string, filled, other any) []string {
	switch filled := filled.(type) {
	case nil:
	case map[string]any:
		children, _ := other.(map[string]any)
		for key, child := range filled {
			found = appendBeneath(found, child, children[key])
		}
	default:
		found = appendScalars(found, other)
	}
	return found
}

func appendScalars(found []string, node any) []string {
	switch node := node.(type) {
	case map[string]any:
		for _, value := range node {
			found = appendScalars(found, value)
		}
	case []any:
		for _, item := range node {
			found = appendScalars(found, item)
		}
	case string:
		found = append(found, node)
		for line := range strings.Lines(node) {
			found = append(found, strings.TrimSpace(line))
		}
	case float64:
		found = append(found, fmt.Sprint(node), strconv.FormatFloat(node, 'f', -1, 64))
	case bool, int64:
		found = append(found, fmt.Sprint(node))
	}
	return found
}
