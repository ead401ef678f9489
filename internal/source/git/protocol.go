package git

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"windvane.dev/windvane/internal/limits"
	"windvane.dev/windvane/internal/source/cache"
	"windvane.dev/windvane/internal/source/remote"
)

const (
	maxAdvertisement = 128 << 20
	maxRefs          = 200_000
)

// The programs of a git server.
const (
	uploadService  = "git-upload-pack"
	receiveService = "git-receive-pack"
)

// connection is a conversation with one of them: it reads the server's refs,
// and after Ask, the answer. go-git's own transports are not used, because
// they dial past the address guard and quote the server's answers in errors.
type connection interface {
	io.Reader
	Ask(request []byte) error
	Close()
}

func dial(ctx context.Context, s remote.Session, u *url.URL, service string) (connection, error) {
	if u.Scheme == "ssh" {
		return dialSSH(ctx, s, u, service)
	}
	return dialHTTP(ctx, s, u, service)
}

// ref is where a name points. object differs from commit for an annotated tag.
type ref struct{ object, commit plumbing.Hash }

type advertisement struct {
	refs         map[string]ref
	capabilities []string
}

// readAdvertisement keeps HEAD, branches, tags and the ref named also. A forge
// can list far more, such as one for every pull request.
func readAdvertisement(r io.Reader, also string) (*advertisement, error) {
	a := &advertisement{refs: map[string]ref{}}
	lines, afterService := pktline.NewScanner(bufio.NewReader(limits.Fixed(maxAdvertisement).Reader(r))), false
	for lines.Scan() {
		line, capabilities, first := strings.Cut(strings.TrimSuffix(string(lines.Bytes()), "\n"), "\x00")
		if first {
			a.capabilities = strings.Fields(capabilities)
		}
		if line == "" && !afterService {
			return a, nil
		}
		afterService = strings.HasPrefix(line, "# service=")
		hash, name, _ := strings.Cut(line, " ")
		name, peeled := strings.CutSuffix(name, "^{}")
		switch {
		case name != "HEAD" && !strings.HasPrefix(name, "refs/heads/") && !strings.HasPrefix(name, "refs/tags/") && (name != also || also == ""):
		case !plumbing.IsHash(hash):
			return nil, errors.New("the repository does not use SHA-1, and no other hash is supported")
		case len(a.refs) >= maxRefs:
			return nil, fmt.Errorf("the repository has more than %d branches and tags", maxRefs)
		case peeled:
			a.refs[strings.Clone(name)] = ref{object: a.refs[name].object, commit: plumbing.NewHash(hash)}
		default:
			a.refs[strings.Clone(name)] = ref{object: plumbing.NewHash(hash), commit: plumbing.NewHash(hash)}
		}
	}
	return nil, endOf(lines)
}

func endOf(lines *pktline.Scanner) error {
	if err := lines.Err(); err != nil {
		return err
	}
	return io.ErrUnexpectedEOF
}

func (a *advertisement) offers(capability string) bool {
	return slices.Contains(a.capabilities, capability)
}

// wants returns what to ask for to get one object, and whether that can do without history.
func (a *advertisement) wants(object plumbing.Hash) (wants []plumbing.Hash, shallow bool) {
	tips := map[plumbing.Hash]bool{}
	for _, r := range a.refs {
		tips[r.object] = true
	}
	if tips[object] || !object.IsZero() && a.offers("allow-reachable-sha1-in-want") {
		return []plumbing.Hash{object}, a.offers("shallow")
	}
	for _, r := range a.refs {
		if r.commit == object {
			return []plumbing.Hash{r.object}, a.offers("shallow")
		}
	}
	// The server gives out only what it advertises, so the commit must be found in the history.
	return slices.Collect(maps.Keys(tips)), false
}

// receivePack downloads a pack that holds the object and all its files.
func receivePack(conn connection, a *advertisement, object plumbing.Hash, spool *cache.Spool, limit limits.Bound) (cache.Blob, error) {
	wants, shallow := a.wants(object)
	if len(wants) == 0 {
		return cache.Blob{}, errNoSuchObject
	}
	// Azure DevOps insists on multi_ack, which changes nothing for a client that has no objects.
	capabilities := slices.DeleteFunc([]string{"multi_ack_detailed", "multi_ack", "side-band-64k", "ofs-delta", "shallow", "no-progress"},
		func(c string) bool { return !a.offers(c) })
	var request bytes.Buffer
	say := func(line string) { fmt.Fprintf(&request, "%04x%s\n", len(line)+5, line) }
	say(strings.Join(append([]string{"want", wants[0].String()}, capabilities...), " "))
	for _, want := range wants[1:] {
		say("want " + want.String())
	}
	if shallow {
		say("deepen 1")
	}
	request.WriteString("0000")
	say("done")
	if err := conn.Ask(request.Bytes()); err != nil {
		return cache.Blob{}, err
	}

	answer := limit.Reader(conn)
	for lines := pktline.NewScanner(answer); !bytes.HasPrefix(lines.Bytes(), []byte("NAK")); {
		if !lines.Scan() {
			if strings.Contains(endOf(lines).Error(), "not our ref") {
				return cache.Blob{}, errNoSuchObject
			}
			return cache.Blob{}, endOf(lines)
		}
	}
	if a.offers("side-band-64k") {
		answer = sideband.NewDemuxer(sideband.Sideband64k, answer)
	}
	return spool.Add(answer)
}
