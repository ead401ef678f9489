package harness

import (
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

// Link relays connections to a cluster, and can be made to fail.
type Link struct {
	dead, hanging, swallowed atomic.Bool
	connections              sync.Map
}

// LinkSecret is KubeConfigSecret by way of a Link.
func (h *H) LinkSecret(name string, remote *H) *Link {
	h.T.Helper()
	config := remote.Cluster.Config()
	link, address := h.Link(remote.Cluster)
	config.Host = address
	h.KubeConfigSecretFor(name, config)
	return link
}

// Link returns a link to a cluster, and the URL that leads through it.
func (h *H) Link(cluster *Cluster) (*Link, string) {
	h.T.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	h.Must(err)
	link, config := &Link{}, cluster.Config()
	h.T.Cleanup(func() {
		listener.Close()
		link.Cut()
	})
	address := strings.TrimPrefix(config.Host, "https://")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			link.connections.Store(conn, nil)
			go link.relay(conn, address)
		}
	}()
	return link, "https://" + listener.Addr().String()
}

// Hang keeps the connections, and swallows what is sent.
func (l *Link) Hang() { l.hanging.Store(true) }

// Swallowed says whether anything was sent while the link hung.
func (l *Link) Swallowed() bool { return l.swallowed.Load() }

// Cut closes all connections until Mend.
func (l *Link) Cut() {
	l.dead.Store(true)
	l.hanging.Store(false)
	for conn := range l.connections.Range {
		conn.(net.Conn).Close()
	}
}

// Mend ends Cut.
func (l *Link) Mend() { l.dead.Store(false) }

func (l *Link) relay(near net.Conn, address string) {
	defer near.Close()
	far, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer far.Close()
	go func() { _, _ = io.Copy(near, far) }()
	for buffer := make([]byte, 32<<10); !l.dead.Load(); {
		n, err := near.Read(buffer)
		if err != nil {
			return
		}
		if l.hanging.Load() {
			l.swallowed.Store(true)
		} else if _, err := far.Write(buffer[:n]); err != nil {
			return
		}
	}
}
