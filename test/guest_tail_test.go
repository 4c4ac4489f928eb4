//go:build guest

package test

import (
	"fmt"
	"io"
	"net"
	"runtime"
	"slices"
	"testing"
	"time"

	"evenping/test/internal/rig"
)

// These tests look at the latest packets, which medians and percentiles hide.

// The guest has one CPU. A sender that is preempted between reading the clock and
// sending makes its packet look late, so this test counts from the end of each send.
func TestFQReleasesEveryPacketOnTimeBesideABusyProcess(t *testing.T) {
	l := newLAN(t, "fq", oneQueue)
	agent := l.start()
	game := l.box.ListenUDP(game4)
	flows := make([]*rig.Flow, 48)
	delay := func(i int) time.Duration { return time.Duration(1+i*37%150) * ms }
	for i := range flows {
		flows[i] = l.flow(game, fmt.Sprint("198.51.100.10:", 40000+i))
		agent.Lag(flows[i].Addr, delay(i))
	}
	ramp(150 * ms)

	sendTook := make([][]time.Duration, len(flows))
	from := time.Now()
	stop := rig.Repeat(t, 64, func() {
		for i, f := range flows {
			began := time.Now()
			f.Send(700)
			sendTook[i] = append(sendTook[i], time.Since(began))
		}
	})
	for range 8 {
		time.Sleep(150 * ms)
		l.box.Run("ip link show")
		runtime.GC()
	}
	stop()

	var fromStart, fromEnd []time.Duration
	for i, f := range flows {
		f.WantIntact()
		for n, hold := range f.Holds(rig.Span{From: from, To: time.Now()}) {
			fromStart = append(fromStart, hold-delay(i))
			fromEnd = append(fromEnd, hold-delay(i)-sendTook[i][n])
		}
	}
	t.Logf("measured: the latest of %d packets is %s late from the start of its send, and %s from the end",
		len(fromEnd), slices.Max(fromStart), slices.Max(fromEnd))
	if slices.Max(fromEnd) > ms {
		t.Error("want at most 1 ms from the end")
	}
}

func TestShortConnectionsToATCPGameHoldNoPlayerLonger(t *testing.T) {
	l := newLAN(t, "userspace", oneQueue)
	agent := l.box.StartAgent(l.launch(tcpConfig))
	player := l.flow(l.box.ListenUDP(game4), ann4)
	agent.Lag(ann4, 40*ms)
	ramp(40 * ms)
	rig.Play(t, 100, 200, player)

	var listener net.Listener
	l.box.Do(func() (err error) {
		listener, err = net.Listen("tcp", "198.51.100.1:25565")
		return err
	})
	defer listener.Close()

	// Enough to fill the game's quota of connections, and to keep it full for a cycle.
	const connections = 5500
	from := time.Now()
	l.players.Do(func() error {
		for i := range connections {
			time.Sleep(time.Until(from.Add(time.Duration(i) * ms)))
			if err := greet(listener); err != nil {
				return err
			}
		}
		return nil
	})
	span := rig.Span{From: from, To: time.Now()}

	worst := slices.Max(player.Errors(span, 40*ms))
	t.Logf("measured: during %d connections in %s, the hold was off by at most %s", connections, span.To.Sub(from), worst)
	if agent.Status().Devices[0].Unlearned == 0 {
		t.Error("the connections did not fill the quota")
	}
	// The hold shares the one CPU with the agent's cycle and its garbage collector.
	if worst > 20*ms {
		t.Error("want at most 20 ms")
	}
}

// greet makes a connection on which the server sends one message.
func greet(listener net.Listener) error {
	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return err
	}
	defer client.Close()
	server, err := listener.Accept()
	if err != nil {
		return err
	}
	defer server.Close()
	if _, err := server.Write([]byte("hello")); err != nil {
		return err
	}
	_, err = io.ReadFull(client, make([]byte, len("hello")))
	return err
}
