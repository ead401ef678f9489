package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"windvane.dev/windvane/test/harness"
)

// trouble answers a request in the API server's stead.
type trouble = harness.Proxy

func throttle(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	w.Header().Set("Retry-After", "1")
	refuse(w, http.StatusTooManyRequests, metav1.StatusReasonTooManyRequests)
}

func failBefore(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	refuse(w, http.StatusInternalServerError, metav1.StatusReasonInternalError)
}

// failAfter is what a timeout in etcd looks like: the request may have had its effect.
func failAfter(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	if !isWatch(r) {
		apiServer.ServeHTTP(httptest.NewRecorder(), r)
	}
	failBefore(w, r, apiServer)
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

// traffic counts what has gone through the proxy.
type traffic struct {
	// leader is the replica that last wrote the Lease, or -1.
	leader            int
	writes            [2]int
	troubled, expired int
}

// weather is the proxy of both replicas. It brings the API server's troubles, and is a witness to what they do.
type weather struct {
	mu     sync.Mutex
	random *rand.Rand
	// troubles meet one request in three.
	troubles []trouble
	// sheltered replicas meet none.
	sheltered [2]bool
	// expiring has the API server find each watch too old.
	expiring bool
	watches  map[*http.Request]context.CancelFunc
	fuse     fuse
	lag      lag

	traffic traffic
	// hooks has the UIDs that each Job's name has had.
	hooks map[string]map[string]bool
	// values has what each ConfigMap was set to, in order.
	values map[string][]string
}

func newWeather(seed uint64) *weather {
	return &weather{
		random: rand.New(rand.NewPCG(seed, 1)), traffic: traffic{leader: -1},
		watches: map[*http.Request]context.CancelFunc{}, hooks: map[string]map[string]bool{}, values: map[string][]string{},
	}
}

func (w *weather) locked(do func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	do()
}

func (w *weather) count() (t traffic) {
	w.locked(func() { t = w.traffic })
	return t
}

// expire ends all watches, and lets none go on from where it was until it is called with false.
func (w *weather) expire(on bool) {
	w.locked(func() {
		if w.expiring = on; on {
			for _, end := range w.watches {
				end()
			}
		}
	})
}

func (w *weather) proxy(replica int) harness.Proxy {
	return func(out http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		pass := http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if isWatch(r) {
				w.watch(out, r, apiServer)
			} else {
				w.witness(replica, out, r, apiServer)
			}
		})
		if w.fuse.holds(r) {
			<-r.Context().Done()
			return
		}
		var met trouble
		w.locked(func() {
			if isWrite(r) {
				w.traffic.writes[replica]++
			}
			if len(w.troubles) > 0 && !w.sheltered[replica] && w.random.IntN(3) == 0 {
				met = w.troubles[w.random.IntN(len(w.troubles))]
				w.traffic.troubled++
			}
		})
		if met != nil {
			met(out, r, pass)
		} else {
			pass(out, r)
		}
	}
}

func (w *weather) watch(out http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	r = r.Clone(ctx)
	w.locked(func() {
		w.watches[r] = end
		if query := r.URL.Query(); w.expiring && !query.Has("sendInitialEvents") {
			query.Set("resourceVersion", "1") // so the 410 is the API server's own
			r.URL.RawQuery = query.Encode()
			w.traffic.expired++
		}
	})
	defer w.locked(func() { delete(w.watches, r) })
	apiServer.ServeHTTP(laggingWriter{out, &w.lag, r}, r)
}

// witness notes what the API server answers. A watch of the test's own would not outlive the API server.
func (w *weather) witness(replica int, out http.ResponseWriter, r *http.Request, apiServer http.Handler) {
	answer := httptest.NewRecorder()
	apiServer.ServeHTTP(answer, r)
	if answer.Code < http.StatusMultipleChoices && !r.URL.Query().Has("dryRun") {
		w.locked(func() { w.note(replica, r, answer.Body.Bytes()) })
	}
	maps.Copy(out.Header(), answer.Header())
	out.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(out) // the client may have gone
}

func (w *weather) note(replica int, r *http.Request, body []byte) {
	if strings.Contains(r.URL.Path, "/leases") && r.Method != http.MethodGet {
		w.traffic.leader = replica
	}
	var object struct {
		Kind     string
		Metadata struct{ UID string }
		Data     struct{ Value string }
	}
	_ = json.Unmarshal(body, &object) // the objects of a release come as JSON
	switch name := path.Base(r.URL.Path); {
	case object.Kind == "Job":
		if w.hooks[name] == nil {
			w.hooks[name] = map[string]bool{}
		}
		w.hooks[name][object.Metadata.UID] = true
	case object.Kind == "ConfigMap" && r.Method == http.MethodPatch:
		w.values[name] = append(w.values[name], object.Data.Value)
	}
}

func (w *weather) runsOf(release string, revision int) (runs int) {
	w.locked(func() { runs = len(w.hooks[fmt.Sprintf("%s-migrate-%d", release, revision)]) })
	return runs
}
