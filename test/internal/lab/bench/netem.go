package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"evenping/test/internal/rig"
)

// The time to build the tree grows with the square of its leaves: 50,000 would keep the emulator for half an hour.
const maxLeaves = 10_000

// netemTree is `tc -batch` for an HTB class and a netem leaf for each player. HTB never throttles,
// its classes have no parent to charge, and a packet finds its class by two hash look-ups.
func netemTree(players int) string {
	var tree strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&tree, format+"\n", args...) }
	add("qdisc add dev eth0 root handle 1: htb")
	for p := range player(players) {
		add("class add dev eth0 parent 1: classid 1:%x htb rate 100gbit burst 16m cburst 16m quantum 200000", p+2)
		add("qdisc add %s", p.leaf(p.delay()))
	}
	// Filters come last, since each new class visits all that there are.
	const filter = "filter add dev eth0 parent 1: prio 1 protocol ip "
	add(filter + "handle 1: u32 divisor 256")
	add(filter + "u32 ht 800:: match ip dst 10.64.0.0/16 match ip protocol 17 0xff hashkey mask 0x0000ff00 at 16 link 1:")
	for p := range player(players) {
		table := p>>8 + 2
		if p&0xff == 0 {
			add(filter+"handle %x: u32 divisor 256", table)
			add(filter+"u32 ht 1:%x: match u32 0 0 hashkey mask 0x000000ff at 16 link %x:", p>>8, table)
		}
		add(filter+"u32 ht %x:%x: match ip dport %d 0xffff match ip sport %d 0xffff flowid 1:%x",
			table, p&0xff, clientPort, p.server().Port(), p+2)
	}
	return tree.String()
}

func (p player) leaf(delay time.Duration) string {
	return fmt.Sprintf("dev eth0 parent 1:%[1]x handle %[1]x: netem limit 100000 delay %dus", p+2, delay.Microseconds())
}

// tcBatch returns how long tc takes over the commands.
func tcBatch(t rig.T, box *rig.Host, commands string) time.Duration {
	path := filepath.Join(t.TempDir(), "batch")
	rig.Must(t, os.WriteFile(path, []byte(commands), 0o644))
	start := now()
	box.Run("tc -batch " + path)
	return now() - start
}
