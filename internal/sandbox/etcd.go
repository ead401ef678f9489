package sandbox

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
)

const etcdSocket = "etcd.sock"

// privateDir makes the directory, of mode 0700, that keeps other users away from etcd and the keys.
func privateDir() (string, error) {
	const (
		pattern       = "windvane-sandbox-*"
		maxSocketPath = 103 // On macOS; Linux allows little more.
	)
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	if len(filepath.Join(parent, pattern+"0123456789", etcdSocket)) > maxSocketPath {
		parent = "/tmp"
	}
	return os.MkdirTemp(parent, pattern)
}

func (sb *Sandbox) etcdURL() url.URL {
	return url.URL{Scheme: "unix", Path: filepath.Join(sb.dir, etcdSocket)}
}

func (sb *Sandbox) startEtcd(ctx context.Context) error {
	cfg := embed.NewConfig()
	cfg.Dir = filepath.Join(sb.dir, "etcd")
	cfg.ListenClientUrls = []url.URL{sb.etcdURL()}
	cfg.AdvertiseClientUrls = cfg.ListenClientUrls
	cfg.ListenPeerUrls = nil
	cfg.EnableGRPCGateway = false
	cfg.UnsafeNoFsync = true
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	// Even a lone member waits out an election before it serves.
	cfg.TickMs, cfg.ElectionMs = 50, 250
	// As kubeadm sets it: keeps the API server's caches of quiet kinds current.
	cfg.WatchProgressNotifyInterval = 5 * time.Second

	etcd, err := embed.StartEtcd(cfg)
	if err != nil {
		return fmt.Errorf("start etcd: %w", err)
	}
	sb.onStop(func() {
		// Close alone would wait for ever on a server that has not become ready.
		etcd.Server.HardStop()
		etcd.Close()
	})
	go func() {
		select {
		case err := <-etcd.Err():
			sb.end(fmt.Errorf("etcd stopped serving: %w", err))
		case <-etcd.Server.StopNotify():
			sb.end(fmt.Errorf("etcd stopped; is the disk of %s full?", sb.dir))
		}
	}()

	select {
	case <-etcd.Server.ReadyNotify():
		return nil
	case <-ctx.Done():
		return fmt.Errorf("wait for etcd: %w", context.Cause(ctx))
	}
}
