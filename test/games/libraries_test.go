package games

import (
	"encoding/binary"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/xtaci/kcp-go/v5"

	"evenping/test/internal/rig"
)

// The Makefile installs the modules of testdata/raknet here.
const rakNetModules = "../../.cache/raknet/node_modules"

func TestEngineRakNetIsLevel(t *testing.T) {
	rig.NeedSlow(t, "node")
	const port = 19132
	modules, err := filepath.Abs(rakNetModules)
	rig.Must(t, err)
	run := func(host *rig.Host, awaited string, args ...string) {
		cmd := exec.Command("node", append([]string{"testdata/raknet/game.js"}, args...)...)
		cmd.Env = []string{"NODE_PATH=" + modules}
		AwaitOutput(t, host.Start(cmd), awaited, 1)
	}
	udpGame{
		port: port, format: "raknet", limit: 5 * ms, frame: 10 * ms, updatesIn: rakNetUpdates,
		start: func(_ *testing.T, host *rig.Host) { run(host, "listening", "server", fmt.Sprint(port)) },
		join: func(_ *testing.T, host *rig.Host, _, server string) {
			run(host, "connected", "client", fmt.Sprint(port), server)
		},
	}.isProbedAndLevelled(t)
}

// rakNetUpdates leaves out acknowledgements, whose number depends on when the datagrams arrive.
func rakNetUpdates(payload []byte) int {
	const kindBits, datagram = 0xe0, 0x80
	if len(payload) > 0 && payload[0]&kindBits == datagram {
		return 1
	}
	return 0
}

// kcpUpdates counts the segments with data. Whether an acknowledgement shares their packet depends on its timing.
func kcpUpdates(payload []byte) (updates int) {
	for len(payload) >= kcp.IKCP_OVERHEAD {
		if payload[4] == kcp.IKCP_CMD_PUSH {
			updates++
		}
		length := kcp.IKCP_OVERHEAD + int(binary.LittleEndian.Uint32(payload[20:]))
		payload = payload[min(length, len(payload)):]
	}
	return updates
}

var kcpGame = udpGame{
	port: 7777, format: "kcp", limit: 5 * ms, frame: 20 * ms, updatesIn: kcpUpdates,
	start: func(t *testing.T, host *rig.Host) {
		listener, err := kcp.ServeConn(nil, 0, 0, host.ListenUDP("0.0.0.0:7777"))
		rig.Must(t, err)
		go func() {
			for {
				session, err := listener.AcceptKCP()
				if err != nil {
					return
				}
				playOnKCP(t, session)
			}
		}()
	},
	join: func(t *testing.T, host *rig.Host, _, server string) {
		session, err := kcp.NewConn(server, nil, 0, 0, host.ListenUDP("127.0.0.1:0"))
		rig.Must(t, err)
		playOnKCP(t, session)
	},
}

// playOnKCP sends 20 messages a second, on the settings that KCP advises for games. Acknowledgements wait up to 20 ms.
func playOnKCP(t *testing.T, session *kcp.UDPSession) {
	session.SetNoDelay(1, 20, 2, 1)
	rig.Repeat(t, 20, func() { _, _ = session.Write(make([]byte, 100)) }) // it fails only once the test is over
	t.Cleanup(func() { session.Close() })
	go func() { _, _ = io.Copy(io.Discard, session) }()
}

func TestEngineKCPIsLevel(t *testing.T) {
	rig.NeedSlow(t)
	kcpGame.isProbedAndLevelled(t)
}

func TestKCPIsLevelOnFQ(t *testing.T) {
	kcpGame.isLevelled(kcpGame.playOnFQ(t))
}
