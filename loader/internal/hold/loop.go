package hold

import (
	"container/heap"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"evenping/bpf"
	"evenping/loader/internal/bpfmaps"
	"evenping/loader/internal/clock"
)

const (
	// Waking costs more than sending, so under load packets share rounds that are this far apart.
	roundInterval = 600 * time.Microsecond
	// So many rounds in a row may come sooner, which keeps light traffic exact.
	burstRounds = 16
	// A round reads only a few packets, so that a burst keeps no due packet waiting.
	readsPerRound = 16
	// After a packet that failed to reach us, the program sends no more until our progress has moved.
	longestSleep = 5 * time.Second

	releaseMargin = time.Duration(bpf.CLimitRELEASE_MARGIN_NS)
)

// loop is the state of the goroutine that forwards packets.
type loop struct {
	*Hold
	// progress is the time up to which all due packets have been sent. The loop
	// itself writes it, so if the loop stalls, the program lets packets pass it by.
	progress *bpfmaps.MappedUint64

	held        departures
	arrivals    uint64
	lastArrival time.Duration
	nextRound   time.Duration // no round begins before this
	buffer      [1 << 16]byte
}

func (l *loop) run() error {
	var thread preciseThread
	for {
		thread.yieldIfDue(clock.Now())
		// Read before the TAP, so that all that came before Close is received.
		stopping := l.stopping.Load()
		began := clock.Now()

		received, err := l.receive()
		sent := l.sendDue()
		drained := received < readsPerRound
		if err != nil || stopping && drained {
			l.sendRest()
			return err
		}

		if received > 0 || sent > 0 {
			l.countRound(began)
		}
		if received > 0 {
			l.lastArrival = clock.Now()
		}
		if drained {
			l.progress.Store(uint64(began))
			l.sleep(began)
		}
	}
}

// countRound limits the rate of rounds like a token bucket: time without work saves up for a burst.
func (l *loop) countRound(began time.Duration) {
	fullBucket := began - burstRounds*roundInterval
	l.nextRound = min(max(l.nextRound, fullBucket), began) + roundInterval
}

// sleep ends with the next arrival or departure, but under load not before the next round.
func (l *loop) sleep(began time.Duration) {
	if l.nextRound > began {
		poll(nil, l.nextRound)
		return
	}
	until := began + longestSleep
	if len(l.held) > 0 {
		until = min(until, l.held[0].at)
	}
	// Our progress must get past the last packet. That shows the program
	// that it was taken, and lets a flow whose delay has ended leave the hold.
	if began < l.lastArrival+releaseMargin {
		until = min(until, l.lastArrival+2*releaseMargin)
	}
	poll([]unix.PollFd{
		{Fd: int32(l.tap.fd), Events: unix.POLLIN},
		{Fd: int32(l.wake), Events: unix.POLLIN},
	}, until)
}

func poll(fds []unix.PollFd, until time.Duration) {
	timeout := unix.NsecToTimespec(int64(max(0, until-clock.Now())))
	_, _ = unix.Ppoll(fds, &timeout, nil) // an interruption only starts the next round early
}

func (l *loop) receive() (received int, err error) {
	for received < readsPerRound {
		n, err := unix.Read(l.tap.fd, l.buffer[:])
		if errors.Is(err, unix.EAGAIN) {
			break
		}
		if err != nil {
			return received, fmt.Errorf("reading its TAP device: %w", err)
		}
		packet, ok := parseDeparture(l.buffer[:n])
		if !ok {
			return received, errors.New("the filter on its TAP device has been removed")
		}
		l.arrivals++
		packet.order = l.arrivals
		heap.Push(&l.held, packet)
		received++
	}
	return received, nil
}

func (l *loop) sendDue() (sent int) {
	for len(l.held) > 0 && l.held[0].at <= clock.Now() {
		due := heap.Pop(&l.held).(*departure)
		if err := l.sender.send(due.frame); err != nil {
			l.dropped.Add(1)
		}
		departurePool.Put(due)
		sent++
	}
	return sent
}

func (l *loop) sendRest() {
	for len(l.held) > 0 {
		time.Sleep(l.held[0].at - clock.Now())
		l.sendDue()
	}
}
