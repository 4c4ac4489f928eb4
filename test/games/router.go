package games

import (
	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

// RoutedServer is the address of a Router's server.
const RoutedServer = "192.0.2.2"

// Router is a VM that routes between a server's host and the players', and runs the agent on fq.
// It takes its orders on the console.
type Router struct {
	// Players has the device players0, to which the caller gives addresses in 198.51.100.0/24.
	Server, Players *rig.Host

	guest Engine
	runs  int
}

// StartRouter boots a kernel that test/fetch-kernels has unpacked.
func StartRouter(t rig.T, kernelDir string) *Router {
	t.Helper()
	cmd, err := vm.Guest{
		KernelDir: kernelDir,
		Files:     map[string]string{"/bin/evenping": rig.Binary()},
		Taps:      []string{"server0", "players0"},
		Script: `modprobe -a virtio_pci virtio_net sch_fq sch_ingress cls_bpf
			ip addr add 192.0.2.1/24 dev eth0 && ip link set eth0 up
			ip addr add 198.51.100.1/24 dev eth1 && ip link set eth1 up
			echo 1 >/proc/sys/net/ipv4/ip_forward
			export EVENPING_RCON_PASSWORD=` + rig.Password + `
			while echo routing && read flags; do
				evenping run --interface eth1 --backend fq $flags &
				read stop && kill $! && wait $!
			done`,
	}.Command(t.TempDir())
	rig.Must(t, err)
	console, err := cmd.StdinPipe()
	rig.Must(t, err)

	hypervisor := rig.NewHost(t)
	r := &Router{Server: rig.NewHost(t), Players: rig.NewHost(t), guest: Engine{hypervisor.Start(cmd), t, console}}
	AwaitOutput(t, r.guest.Process, "routing", 1)
	hypervisor.Give("server0", r.Server)
	hypervisor.Give("players0", r.Players)
	r.Server.IP("addr add "+RoutedServer+"/24 dev server0", "link set server0 up",
		"route add 198.51.100.0/24 via 192.0.2.1")
	r.Players.IP("link set players0 up", "route add 192.0.2.0/24 via 198.51.100.1 dev players0 onlink")
	return r
}

// Run starts the agent with more flags. It runs until stop is called.
func (r *Router) Run(flags string) (stop func()) {
	r.runs++
	r.guest.Type(flags)
	AwaitOutput(r.guest.t, r.guest.Process, "attached", r.runs)
	return func() {
		r.guest.Type("")
		AwaitOutput(r.guest.t, r.guest.Process, "routing", r.runs+1)
	}
}

// Output is the guest's console.
func (r *Router) Output() string { return r.guest.Output() }
