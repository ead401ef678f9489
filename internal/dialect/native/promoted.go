package native

import (
	"cmp"
	"strings"

	v1 "windvane.dev/windvane/api/v1"
)

// DigestInForce returns a Release's source.digest, unless a Pipeline wrote that for another version than the spec names now.
// So a version that someone puts back by hand needs no other edit.
func DigestInForce(annotations map[string]string, version, digest string) string {
	promoted, same := strings.CutSuffix(annotations[v1.AnnotationPromotedDigest], "@"+digest)
	if same && promoted != version {
		return ""
	}
	return digest
}

// versionIn returns the version or the tag that a source names.
func versionIn(s v1.Source) string {
	switch {
	case s.Helm != nil:
		return s.Helm.Version
	case s.OCI != nil:
		return cmp.Or(s.OCI.Version, s.OCI.Tag)
	}
	return ""
}
