package source

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"windvane.dev/windvane/internal/core"
	"windvane.dev/windvane/internal/inputs/cloud"
	"windvane.dev/windvane/internal/inputs/source/remote"
	"windvane.dev/windvane/internal/kube/cluster"
)

// Request is a source with the data that it refers to. The manager keeps the maps, so the caller must not change them.
type Request struct {
	Source core.Source
	// The data of the Secrets that Source names.
	Secret, CertSecret, ProxySecret, WebhookSecret map[string][]byte
	VerifyKeys, TrustedRoot                        map[string][]byte
	PullSecrets                                    []map[string][]byte
	// ConfigMap holds the data and binaryData of Source.ConfigMap, or by their paths those of Source.ConfigMaps.
	ConfigMap map[string][]byte
	// Included and Repositories have a request for each of Source.Include and Source.Repositories.
	Included     []Request
	Repositories map[string]Request
	// Sync causes an immediate fetch whenever its value changes.
	Sync string
	// PollAfter asks for a poll that begins at that time or later, unless there was one. Its success wakes the owner.
	PollAfter time.Time

	// login is zero unless the source has a provider. loginID is its ID.
	login   cloud.Identity
	loginID string
}

// As returns the request with the client that read its Secrets. A provider logs in through that client, and as its
// account unless the source names one. Without it, a source that has a provider fails.
func (r Request) As(reader *cluster.Client) Request {
	if r.login.Provider != "" {
		r.login.Reader = reader
		r.loginID = r.login.ID()
	}
	return r.withParts(func(part Request) Request { return part.As(reader) })
}

// withParts returns the request with each of Included and Repositories changed.
func (r Request) withParts(change func(Request) Request) Request {
	r.Included, r.Repositories = slices.Clone(r.Included), maps.Clone(r.Repositories)
	for i, part := range r.Included {
		r.Included[i] = change(part)
	}
	for name, part := range r.Repositories {
		r.Repositories[name] = change(part)
	}
	return r
}

// NewRequest gathers what a source refers to, for an owner in the given namespace.
// Read returns the data of a Secret or ConfigMap, or nil if there is no such object.
func NewRequest(s core.Source, namespace string, read func(core.Key) (map[string][]byte, error)) (Request, error) {
	var errs []error
	found := map[core.Key]map[string][]byte{}
	for _, ref := range s.References(namespace) {
		data, err := read(ref.Key)
		if err == nil && data == nil && !ref.Optional {
			err = core.Problemf(ref.Reason, "%sthere is no %s %s in the namespace %s; create it",
				s.Wording.Prefix(ref.Field), ref.Kind, ref.Name, ref.Namespace)
		}
		found[ref.Key], errs = data, append(errs, err)
	}
	r, err := gather(s, namespace, found)
	return r, cmp.Or(errors.Join(errs...), err)
}

func gather(s core.Source, namespace string, found map[core.Key]map[string][]byte) (Request, error) {
	namespace = cmp.Or(s.Auth.Namespace, namespace)
	data := func(kind schema.GroupKind, name string) map[string][]byte {
		return found[core.Key{Kind: kind.Kind, Namespace: namespace, Name: name}]
	}
	secret := func(name string) map[string][]byte { return data(core.KindSecret, name) }
	r := Request{
		Source: s, Secret: secret(s.Auth.Secret), CertSecret: secret(s.Auth.CertSecret),
		ProxySecret: secret(s.Auth.ProxySecret),
		VerifyKeys:  secret(s.Verify.Secret), WebhookSecret: secret(s.Auth.WebhookSecret),
		TrustedRoot: secret(s.Verify.TrustedRoot), ConfigMap: data(core.KindConfigMap, s.ConfigMap),
	}
	if s.Auth.Provider != "" {
		account := cluster.Account{Namespace: namespace, Name: s.Auth.ServiceAccount}
		r.login = cloud.Identity{Provider: s.Auth.Provider, Account: account}
	}
	for _, name := range s.Auth.PullSecrets {
		r.PullSecrets = append(r.PullSecrets, secret(name))
	}
	for _, include := range s.Include {
		included, err := gather(include.Source, namespace, found)
		r.Included = append(r.Included, included)
		if err != nil {
			return r, err
		}
	}
	if len(s.Fetch.Repositories) > 0 {
		r.Repositories = map[string]Request{}
	}
	for name, repository := range s.Fetch.Repositories {
		r.Repositories[name], _ = gather(repository, namespace, found) // only ConfigMaps can fail
	}
	if len(s.ConfigMaps) > 0 {
		r.ConfigMap = map[string][]byte{}
	}
	origins := map[string]string{}
	for _, at := range s.ConfigMaps {
		files := data(core.KindConfigMap, at.Name)
		for _, key := range slices.Sorted(maps.Keys(files)) {
			name := strings.TrimPrefix(path.Join(at.Path, key), "/")
			if first := origins[name]; first != "" {
				return r, core.Problemf(core.ReasonSourceFailed,
					"source.configMaps: %s and %s both provide the file %s; give one another path",
					first, at.Name, name)
			}
			r.ConfigMap[name], origins[name] = files[key], at.Name
		}
	}
	return r, nil
}

// access returns the credentials and TLS settings of the request.
func (r Request) access() remote.Access {
	s := r.Source
	a := remote.Access{
		Secret: r.Secret, CertSecret: r.CertSecret, Proxy: r.ProxySecret, PullSecrets: r.PullSecrets,
		TrustServer: s.Fetch.SkipVerify, PassCredentials: s.Auth.PassCredentials, Identity: r.login.ID(),
	}
	if s.Auth.SecretKeys == nil && len(s.Auth.Credentials) == 0 {
		return a
	}
	a.Secret = map[string][]byte{}
	maps.Copy(a.Secret, s.Auth.Credentials)
	if s.Auth.SecretKeys == nil {
		maps.Copy(a.Secret, r.Secret)
	}
	for usual, actual := range s.Auth.SecretKeys {
		if value, ok := r.Secret[actual]; ok {
			a.Secret[usual] = value
		}
	}
	return a
}

// State is what is known of one owner's request.
type State struct {
	// Artifact is the last one that was fetched successfully for this request. It stays when a later fetch fails,
	// unless a signature failed to verify.
	Artifact *core.Artifact
	// Err is the error of the latest fetch. For a signature it wraps a
	// core.Problem with ReasonVerificationFailed.
	Err error
	// Head is what the latest fetch of a git source found, even if it then failed.
	Head core.GitHead
	// Pending is true if no fetch has finished since the request changed or was synced. The other fields are then
	// empty.
	Pending bool
	// NextAttempt is set with Err. A change to it alone does not wake the owner.
	NextAttempt time.Time
	// PolledAt is when the last successful poll began. A change to it alone does not wake the owner.
	PolledAt time.Time
}

// identity returns the request without the fields that cannot affect its artifact.
func (r Request) identity() Request {
	s := &r.Source
	s.Auth.Namespace, s.Auth.Secret, s.Auth.CertSecret, s.Auth.ProxySecret = "", "", "", ""
	s.Auth.WebhookSecret, s.Verify.Secret, s.Auth.PullSecrets = "", "", nil
	s.Fetch.Interval, s.Fetch.Timeout, r.Sync, r.WebhookSecret = 0, 0, "", nil
	r.PollAfter = time.Time{}
	if len(s.ValuesFiles) == 0 {
		s.ValuesFiles = nil
	}
	return r
}

// sameTarget is a cheap way to tell that two requests have the same targetKey.
func (r Request) sameTarget(other Request) bool {
	return reflect.DeepEqual(r.identity().withoutClients(), other.identity().withoutClients())
}

// withoutClients leaves only loginID to compare, since two clients may act as the same account.
func (r Request) withoutClients() Request {
	r.login = cloud.Identity{}
	return r.withParts(Request.withoutClients)
}

type key [sha256.Size]byte

// feedKey is equal for requests that ask the same server with the same credentials.
func (r Request) feedKey() key {
	field, url := r.location()
	if url == "" {
		// No server is polled, so there is nothing to share but the result.
		return r.targetKey()
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %q %q", field, strings.TrimRight(url, "/"), r.access().ID()))
}

// targetKey is equal for requests that make the same artifact in the same way.
func (r Request) targetKey() key {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %t %q %q",
		core.Digest(r.identity().Source), r.access().ID(), r.Source.Fetch.TLSOptional, r.VerifyKeys, r.ConfigMap)
	fmt.Fprintf(hash, " %t %t %q", r.Source.Fetch.TolerateIndexDigest, r.Source.Fetch.RangeOnly, r.TrustedRoot)
	for _, included := range r.Included {
		fmt.Fprintf(hash, " %x", included.targetKey())
	}
	for _, name := range slices.Sorted(maps.Keys(r.Repositories)) {
		fmt.Fprintf(hash, " %q %x", name, r.Repositories[name].targetKey())
	}
	return key(hash.Sum(nil))
}

// location returns the field that is set in the source, and its URL if it has one.
func (r Request) location() (field core.Field, url string) {
	switch s := r.Source; {
	case s.Helm != nil:
		return core.FieldHelm, s.Helm.URL
	case s.OCI != nil:
		return core.FieldOCI, s.OCI.URL
	case s.Git != nil:
		return core.FieldGit, s.Git.URL
	case s.HTTP != nil:
		return "source.http", s.HTTP.URL
	case s.ConfigMap != "":
		return "source.configMap", ""
	case len(s.ConfigMaps) > 0:
		return "source.configMaps", ""
	case s.Local != "" || s.Embedded != nil:
		return "chart", ""
	}
	return "source", ""
}

// isFixed says whether the request reads one commit and nothing else. A chart may have dependencies.
func (r Request) isFixed() bool {
	s := r.Source
	return s.Git != nil && plumbing.IsHash(s.Git.Ref) && s.Format == core.FormatKustomize &&
		len(s.Include)+len(s.Attachments) == 0
}

func (r Request) interval() time.Duration {
	if r.Source.Fetch.Interval <= 0 {
		return time.Minute
	}
	return r.Source.Fetch.Interval
}

func (r Request) timeout() time.Duration {
	if r.Source.Fetch.Timeout <= 0 {
		return fetchTimeout
	}
	return min(r.Source.Fetch.Timeout, fetchTimeout)
}
