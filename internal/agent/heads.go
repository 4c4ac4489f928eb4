package agent

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"evenping/internal/measure/transport"
	"evenping/loader"
)

// The kernel's ring has room for this long at 100,000 packets a second.
const headsInterval = 50 * time.Millisecond

// headReader passes the packet heads that the kernel has copied to their servers' trackers.
type headReader struct {
	datapath datapath
	// changed wakes run, which sleeps while no server has a tracker.
	changed chan struct{}

	mu sync.Mutex
	// trackers are by their game's address, which is zero for any, and port.
	trackers map[netip.AddrPort]*transport.Tracker
	err      error
}

func newHeadReader(dp datapath) *headReader {
	return &headReader{datapath: dp, changed: make(chan struct{}, 1)}
}

func (r *headReader) setServers(servers []*server) {
	trackers := map[netip.AddrPort]*transport.Tracker{}
	for _, s := range servers {
		if s.tracker != nil {
			trackers[netip.AddrPortFrom(s.config.GameAddr, s.config.GamePort)] = s.tracker
		}
	}
	r.mu.Lock()
	r.trackers = trackers
	r.mu.Unlock()

	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *headReader) run(ctx context.Context) {
	for {
		var due <-chan time.Time
		if r.read() {
			due = time.After(headsInterval)
		}
		select {
		case <-ctx.Done():
			return
		case <-r.changed:
		case <-due:
		}
	}
}

// read reports whether any server wants heads.
func (r *headReader) read() (wanted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.trackers) == 0 {
		return false
	}
	r.err = r.datapath.ReadHeads(r.deliver)
	return true
}

func (r *headReader) deliver(head loader.Head) {
	tracker, ok := r.trackers[head.Server]
	if !ok {
		tracker, ok = r.trackers[netip.AddrPortFrom(netip.Addr{}, head.Server.Port())]
	}
	if ok {
		tracker.Add(transport.Packet{
			Moved:  head.Moved,
			Client: head.Client, FromClient: head.FromClient, At: head.At, Payload: head.Payload, Length: head.Length,
		})
	}
}

// lastError is that of the last read.
func (r *headReader) lastError() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.err
}
