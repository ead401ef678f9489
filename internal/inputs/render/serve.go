package render

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
)

const (
	// childVariable is the environment variable that marks a process as a child. Its value is the memory limit.
	childVariable = "WINDVANE_RENDER_CHILD"
	// trimAfter is how long a child is idle before it gives memory back.
	trimAfter = time.Second
)

// canServe records that the program has called ServeIfChild, so that a child process will not run its main function.
var canServe atomic.Bool

// ServeIfChild must be the first call in main, and in TestMain, of a program that uses a [Pool]. If a Pool started
// this process, ServeIfChild renders for that Pool and never returns. Otherwise it returns at once.
func ServeIfChild() {
	memory, err := strconv.ParseInt(os.Getenv(childVariable), 10, 64)
	if err != nil {
		canServe.Store(true)
		return
	}
	// The source has passed the expanded-size limit, which may be set higher than Helm's own.
	archive.MaxDecompressedChartSize = math.MaxInt64
	s := &server{frames: make(chan []byte), parent: os.Stdout, sources: newSourceCache(sourceBudget)}

	runtime.MemProfileRate = 0 // Nobody can read a child's profile.

	// Libraries must not write to the protocol's stream, log values, or use the network.
	os.Stdout = os.Stderr
	slog.SetDefault(slog.New(slog.DiscardHandler))
	http.DefaultTransport = offline{}

	go s.listen(os.Stdin)
	s.serve(newWatchdog(memory))
}

// CheckProgram returns an error unless the program has called [ServeIfChild].
func CheckProgram() error {
	if !canServe.Load() {
		return errors.New("this program must call ServeIfChild at the start of its main function")
	}
	return nil
}

// server is the child's end of the protocol.
type server struct {
	frames  chan []byte
	parent  io.Writer
	sources *sourceCache
}

// listen keeps reading during a render, because the end of its input is how a child learns that its parent has died.
func (s *server) listen(r io.Reader) {
	r = bufio.NewReader(r)
	for {
		frame, err := readFrame(r)
		if err != nil {
			os.Exit(0)
		}
		s.frames <- frame
	}
}

func (s *server) serve(monitor *watchdog) {
	trim := time.AfterFunc(trimAfter, func() {
		// It takes two collections to empty the libraries' buffer pools.
		runtime.GC()
		debug.FreeOSMemory()
	})
	for frame := range s.frames {
		trim.Stop()
		reportProgress("")
		began, stop := processorTime(), monitor.watch()
		last := handle(frame, s.sources, s.ask)
		last.Deprioritized, last.CPU = stop(), processorTime()-began
		if send(s.parent, last) != nil {
			os.Exit(0)
		}
		trim.Reset(trimAfter)
	}
}

func handle(frame []byte, sources *sourceCache, ask func(reply) ([]byte, error)) (last reply) {
	defer func() {
		if r := recover(); r != nil {
			last = replyOf(nil, fmt.Errorf("rendering failed: %v", r))
		}
	}()
	req := new(request)
	if err := decoding.Unmarshal(frame, req); err != nil {
		return replyOf(nil, fmt.Errorf("read the input: %w", err))
	}
	req.ask = ask
	src, err := sources.get(req, func() ([]byte, error) { return ask(reply{NeedArchive: true}) })
	if err != nil {
		return replyOf(nil, err)
	}
	look := func(l Lookup) ([]byte, error) { return ask(reply{Lookup: &l}) }
	return renderAndTrace(src, req, look, func(first reply) {
		first.Interim = true
		_, _ = ask(first) // if the parent is gone, the last reply fails too
	})
}

func (s *server) ask(question reply) ([]byte, error) {
	if err := send(s.parent, question); err != nil {
		return nil, err
	}
	frame := <-s.frames
	if question.NeedArchive {
		return frame, nil
	}
	var a answer
	if err := decoding.Unmarshal(frame, &a); err != nil {
		return nil, err
	}
	if a.Error != "" {
		return nil, errors.New(a.Error)
	}
	return a.Data, nil
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("remote files are not fetched; put them in the source")
}
