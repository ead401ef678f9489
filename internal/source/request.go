package source

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"time"

	"windvane.dev/windvane/internal/release"
)

// Request is a source with the data that it refers to. The manager keeps the
// maps and never changes them; nor may the caller.
type Request struct {
	Source release.Source
	// The data of the Secrets that Source names.
	Secret, CertSecret, VerifyKeys, WebhookSecret map[string][]byte
	// ConfigMap holds the data and binaryData of Source.ConfigMap.
	ConfigMap map[string][]byte
	// Sync fetches now whenever it takes a new value.
	Sync string
}

// NewRequest gathers what a source refers to, for an owner in the given namespace.
// Read returns the data of a Secret or ConfigMap, or nil if there is no such object.
func NewRequest(s release.Source, namespace string, read func(release.Key) (map[string][]byte, error)) (Request, error) {
	var errs []error
	found := map[[2]string]map[string][]byte{}
	for _, ref := range s.References(namespace) {
		data, err := read(ref.Key)
		if err == nil && data == nil {
			err = release.Problemf(ref.Reason, "%s: there is no %s %s in the namespace %s; create it", ref.Field, ref.Kind, ref.Name, ref.Namespace)
		}
		found[[2]string{ref.Kind, ref.Name}], errs = data, append(errs, err)
	}
	secret := func(name string) map[string][]byte { return found[[2]string{release.KindSecret.Kind, name}] }
	return Request{
		Source: s, Secret: secret(s.Secret), CertSecret: secret(s.CertSecret), VerifyKeys: secret(s.Verify.Secret), WebhookSecret: secret(s.WebhookSecret),
		ConfigMap: found[[2]string{release.KindConfigMap.Kind, s.ConfigMap}],
	}, errors.Join(errs...)
}

// State is what is known of one owner's request.
type State struct {
	// Artifact is the newest good one for this request. It stays when a later
	// fetch fails, unless it was a verification that failed.
	Artifact *release.Artifact
	// Err is the error of the latest fetch. For a signature it wraps a
	// release.Problem with ReasonVerificationFailed.
	Err error
	// Pending says that there is no answer yet since the request changed or was
	// synced. The other fields are then empty.
	Pending bool
	// NextAttempt is set with Err. It moves on without waking the owner.
	NextAttempt time.Time
}

// what returns the part of the source that decides its content.
func (r Request) what() release.Source {
	s := r.Source
	s.Namespace, s.Secret, s.CertSecret, s.WebhookSecret, s.Verify.Secret, s.Interval = "", "", "", "", "", 0
	if len(s.ValuesFiles) == 0 {
		s.ValuesFiles = nil
	}
	return s
}

// sameTarget is a cheap way to tell that two requests have the same targetKey.
func (r Request) sameTarget(other Request) bool {
	same := func(a, b map[string][]byte) bool { return maps.EqualFunc(a, b, bytes.Equal) }
	return reflect.DeepEqual(r.what(), other.what()) && same(r.Secret, other.Secret) && same(r.CertSecret, other.CertSecret) &&
		same(r.VerifyKeys, other.VerifyKeys) && same(r.ConfigMap, other.ConfigMap)
}

type key [sha256.Size]byte

// feedKey is equal for requests that ask the same server with the same credentials.
func (r Request) feedKey() key {
	field, url := r.location()
	if url == "" {
		// Nothing is polled, so there is nothing to share but the result.
		return r.targetKey()
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", field, url, r.Secret, r.CertSecret))
}

// targetKey is equal for requests of one feed that make the same artifact.
func (r Request) targetKey() key {
	s, hash := r.what(), sha256.New()
	fmt.Fprintf(hash, "%#v %#v %#v %#v ", s.Helm, s.OCI, s.Git, s.HTTP)
	s.Helm, s.OCI, s.Git, s.HTTP = nil, nil, nil, nil
	fmt.Fprintf(hash, "%#v %q %q", s, r.VerifyKeys, r.ConfigMap)
	return key(hash.Sum(nil))
}

// location returns the field that is set in the source, and its URL if it has one.
func (r Request) location() (field, url string) {
	switch s := r.Source; {
	case s.Helm != nil:
		return "source.helm", s.Helm.URL
	case s.OCI != nil:
		return "source.oci", s.OCI.URL
	case s.Git != nil:
		return "source.git", s.Git.URL
	case s.HTTP != nil:
		return "source.http", s.HTTP.URL
	case s.ConfigMap != "":
		return "source.configMap", ""
	}
	return "source", ""
}

func (r Request) interval() time.Duration {
	if r.Source.Interval <= 0 {
		return time.Minute
	}
	return r.Source.Interval
}
