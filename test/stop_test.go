package test

import (
	"context"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"evenping/api"
	"evenping/test/internal/rig"
)

func TestASecondSignalEndsTheDelaysAtOnce(t *testing.T) {
	const lag = 600 * ms // a ramp down from it takes 4.8 s
	l := backendLAN(t)
	before := l.state()
	agent := l.start()
	f := l.flow(l.box.ListenUDP(game4), ann4)
	agent.Lag(ann4, lag)
	stop := rig.Play(t, 20, 200, f)
	f.AwaitHold(lag, 10*ms, 15*second)

	agent.Signal(syscall.SIGTERM)
	agent.AwaitLog(second, "withdrawing the delays")
	agent.Signal(syscall.SIGINT)
	time.Sleep(lag + 100*ms) // later packets wait behind those that are held
	span := rig.Watch(second)
	if code := agent.Wait(); code != 0 {
		t.Errorf("exit code %d", code)
	}
	stop()

	if hold := rig.Quantile(f.Holds(span), 0.5); hold > 50*ms {
		t.Errorf("packets were still held for %s", hold)
	}
	// One can be sent just as a qdisc is removed.
	if tally := f.Tally(); len(tally.Lost) > 1 || tally.Duplicated > 0 {
		t.Errorf("%+v", tally)
	}
	l.wantState(before)
}

func TestCommandsDuringAStopDoNoHarm(t *testing.T) {
	l := backendLAN(t)
	before := l.state()
	agent := l.box.StartAgent(l.launch(serverConfig("duel", game4)))

	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	for range 16 {
		clients.Go(func() {
			for range 200 {
				_, _ = api.Client{Socket: agent.Socket}.Reload(ctx) // they fail once it stops
			}
		})
	}
	agent.AwaitLog(5*second, "reload")
	agent.Stop()
	cancel()
	clients.Wait()

	_, afterwards, _ := strings.Cut(agent.Output(), "withdrawing the delays")
	if strings.Contains(afterwards, "panic") || strings.Contains(afterwards, "reload") {
		t.Errorf("a command ran during the stop:\n%s", afterwards)
	}
	l.wantState(before)
}
