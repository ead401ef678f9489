package faults

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

// A lane is one run of a story, among many in the same namespace. All that it writes has its name.
var laneName = regexp.MustCompile(`lane\d{3}`)

// way is how a write fails.
type way struct {
	// lands lets the write reach the API server, and loses only the reply.
	lands bool
	// fatal lets no later write of the lane through until the operator is killed. The cluster
	// is then as if it had died at that write, so one restart serves a point in every lane.
	fatal bool
}

func (w way) String() string {
	return map[bool]string{false: "refused", true: "with its reply lost"}[w.lands] + map[bool]string{true: ", and a restart"}[w.fatal]
}

// point names one write of a rollout, the same in each lane.
type point struct {
	write string
	// after is set for bookkeeping, and is the last write that was none.
	after string
	// nth counts from 1 among the writes that are otherwise the same.
	nth int
}

func (p point) String() string {
	if p.after == "" {
		return fmt.Sprintf("%s #%d", p.write, p.nth)
	}
	return fmt.Sprintf("%s #%d after %s", p.write, p.nth, p.after)
}

// certain says whether every run makes the write. How often the ledger and the status are written depends on when events arrive,
// and so does whether a finalizer is removed a second time.
func (p point) certain() bool {
	return p.after == "" && (p.write != "PATCH releases/LANE" || p.nth == 1)
}

// trap is the fault that waits in one lane. Without a point it only notes the writes.
type trap struct {
	way
	at point

	seen   []point
	sprung bool
	// parked is set once a fatal fault has had its effect.
	parked bool
}

// tripwire is a proxy that fails a chosen write in each lane.
type tripwire struct {
	// counts picks the writes that belong to the story. Nil takes all.
	counts func(*http.Request) bool

	mu    sync.Mutex
	traps map[string]*trap
}

// arm replaces all traps.
func (tw *tripwire) arm(traps map[string]*trap) {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	tw.traps = traps
}

// look returns a copy of a lane's trap.
func (tw *tripwire) look(lane string) trap {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	return *tw.traps[lane]
}

func (tw *tripwire) serve(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	if !isWrite(r) || (tw.counts != nil && !tw.counts(r)) {
		apiServer.ServeHTTP(w, r)
		return
	}
	t, springs, dead := tw.meet(describe(r))
	if !springs && !dead {
		apiServer.ServeHTTP(w, r)
		return
	}
	if springs && t.lands {
		apiServer.ServeHTTP(httptest.NewRecorder(), r)
	}
	switch {
	case t.fatal:
		tw.mu.Lock()
		t.parked = t.parked || springs
		tw.mu.Unlock()
		<-r.Context().Done()
	case t.lands:
		panic(http.ErrAbortHandler)
	default:
		refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
	}
}

// meet notes a write, and says whether it is the one to fail, or comes after a fatal one.
func (tw *tripwire) meet(lane, write string) (t *trap, springs, dead bool) {
	tw.mu.Lock()
	defer tw.mu.Unlock()
	if t = tw.traps[lane]; t == nil || t.sprung {
		return t, false, t != nil && t.fatal
	}
	p := point{write: write, nth: 1}
	if bookkeeping.MatchString(write) {
		p.after = "the start"
		for _, earlier := range t.seen {
			if earlier.certain() {
				p.after = earlier.String()
			}
		}
	}
	for slices.Contains(t.seen, p) {
		p.nth++
	}
	t.seen, t.sprung = append(t.seen, p), p == t.at
	return t, t.sprung, false
}

var (
	bookkeeping = regexp.MustCompile(`^PUT secrets/(ledger|pipeline)\.|/status$`)
	// objectPath has the resource and what follows it.
	objectPath = regexp.MustCompile(`/namespaces/[^/]+/(.+)`)
	// secretName finds the name in the body of a request that creates a ledger or a record.
	secretName = regexp.MustCompile(`(ledger|pipeline)\.[a-z0-9-]+\.lane\d{3}|sh\.helm\.release\.v1\.lane\d{3}\.v\d+`)
	// digest ends names that differ from lane to lane.
	digest = regexp.MustCompile(`(\.[0-9a-z]{16}|(-smoke)-[0-9a-z-]+)$`)
)

// isWrite leaves out events, which are sent on the side and may be lost, and the Lease.
func isWrite(r *http.Request) bool {
	return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && objectPath.MatchString(r.URL.Path) &&
		!strings.Contains(r.URL.Path, "/events") && !strings.Contains(r.URL.Path, "/leases")
}

// describe returns the lane of a write, and words it as any lane would.
func describe(r *http.Request) (lane, write string) {
	object := objectPath.FindStringSubmatch(r.URL.Path)[1]
	body, _ := io.ReadAll(r.Body) // a short one is refused by the API server
	r.Body = io.NopCloser(bytes.NewReader(body))
	if r.Method == http.MethodPost {
		object = path.Join(object, string(secretName.Find(body)))
	}
	if lane = laneName.FindString(object); lane == "" {
		lane = string(laneName.Find(body))
	}
	return lane, r.Method + " " + anonymous(object)
}

func anonymous(name string) string {
	return laneName.ReplaceAllString(digest.ReplaceAllString(name, "$2"), "LANE")
}

// refuse answers as the API server does when it is in trouble.
func refuse(w http.ResponseWriter, code int32, reason metav1.StatusReason) {
	body, _ := json.Marshal(metav1.Status{ // it is plain data
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: code, Reason: reason, Message: "the proxy failed this request",
	})
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(int(code))
	_, _ = w.Write(body) // the client may have gone
}
