package git

import (
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"

	"windvane.dev/windvane/internal/core/limits"
	"windvane.dev/windvane/internal/inputs/source/remote"
)

// want is what a fetch asks for.
type want struct {
	objects []plumbing.Hash
	// history asks for their ancestors too.
	history bool
	// tentative says that the server may refuse although it has the objects.
	tentative bool
	// have, unless it is zero, is a commit whose files need not be sent. Only protocol v2 names it.
	have plumbing.Hash
}

// byHash asks for only the object, unless the server is known to refuse that. Azure DevOps advertises only
// allow-tip-sha1-in-want, but serves any commit anyway.
func (a *advertisement) byHash(object plumbing.Hash) want {
	listed := a.byRefs(object)
	switch {
	case object.IsZero() || !listed.history:
	case a.offers("allow-reachable-sha1-in-want"):
		return want{objects: []plumbing.Hash{object}}
	case a.v2 || a.offers("allow-tip-sha1-in-want"):
		return want{objects: []plumbing.Hash{object}, tentative: true}
	}
	return listed
}

// byRefs asks only for objects that refs point at, which every server allows. If no ref points at the object, it asks
// for the whole history.
func (a *advertisement) byRefs(object plumbing.Hash) want {
	tips := map[plumbing.Hash]bool{}
	for _, r := range a.refs {
		tips[r.object] = true
	}
	if tips[object] {
		return want{objects: []plumbing.Hash{object}}
	}
	for _, r := range a.refs {
		if r.commit == object {
			return want{objects: []plumbing.Hash{r.object}}
		}
	}
	return want{objects: slices.Collect(maps.Keys(tips)), history: true}
}

// worthAskingByRefs says whether the failure of a tentative request may be a refusal to give out an object by its hash.
func (a *advertisement) worthAskingByRefs(err error) bool {
	// In protocol v2, git itself refuses only what it does not have.
	return !isRateLimit(err) && (!a.v2 || !isNotOurRef(err))
}

func isRateLimit(err error) bool {
	return remote.Status(err) == http.StatusTooManyRequests || !remote.RetryAt(err).IsZero()
}

// isNotOurRef recognises git's error for a requested object that it will not send.
func isNotOurRef(err error) bool { return strings.Contains(err.Error(), "not our ref") }

func (a *advertisement) request(w want) []byte {
	var lines []string
	for _, object := range w.objects {
		lines = append(lines, "want "+object.String())
	}
	if !w.history && a.offers("shallow") {
		lines = append(lines, "deepen 1")
		if a.v2 && !w.have.IsZero() {
			// Without thin-pack, git leaves out only the files of a commit's parents, and a shallow commit has none.
			lines = append(lines, "shallow "+w.have.String(), "have "+w.have.String(), "thin-pack")
		}
	}
	if a.v2 {
		return command("fetch", append(lines, "ofs-delta", "no-progress", "done"))
	}
	// Azure DevOps insists on multi_ack, which changes nothing for a client that has no objects.
	for _, capability := range []string{
		"multi_ack_detailed", "multi_ack", "side-band-64k", "ofs-delta", "shallow", "no-progress",
	} {
		if a.offers(capability) {
			lines[0] += " " + capability
		}
	}
	return slices.Concat(packets(lines...), []byte(flush), packets("done"))
}

// askForPack returns the pack as it arrives, once the server has agreed to send it.
func (a *advertisement) askForPack(conn connection, w want, limit limits.Bound) (io.Reader, error) {
	if len(w.objects) == 0 {
		return nil, errNoSuchObject
	}
	if err := conn.Send(a.request(w)); err != nil {
		return nil, err
	}
	answer := limit.Reader(conn)
	for {
		line, err := readLine(answer)
		switch {
		case err != nil:
			return nil, err
		case line == "packfile", line == "NAK" && a.offers("side-band-64k"):
			return sideband.NewDemuxer(sideband.Sideband64k, answer), nil
		case line == "NAK":
			return answer, nil
		}
	}
}
