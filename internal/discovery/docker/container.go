package docker

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"evenping/api"
	"evenping/internal/config/labels"
)

// describe reports false for a container that does not run, or does not ask to be equalized.
func describe(c container.InspectResponse) (e entry, wanted bool) {
	if c.State == nil || c.Config == nil || c.HostConfig == nil || c.NetworkSettings == nil {
		return entry{}, false
	}
	env := environmentOf(c.Config.Env)
	e.Labels = labels.Ours(c.Config.Labels)
	if isPterodactyl(c.Config.Labels) {
		e.Labels = withPterodactylVariables(e.Labels, env)
	}
	if !c.State.Running || c.State.Restarting || len(e.Labels) == 0 {
		return entry{}, false
	}

	e.ID = c.ID
	e.Name = strings.TrimPrefix(c.Name, "/")
	e.pid = c.State.Pid
	e.HostNetwork = c.HostConfig.NetworkMode.IsHost()
	e.Addrs = addrsOf(c.NetworkSettings.Networks)
	e.Ports = publishedPorts(c.NetworkSettings.Ports)
	if variable, named := labels.Take(e.Labels, "password_env"); named {
		e.Password = env[variable]
		if e.Password == "" {
			// The label is not repeated: it may be the password itself, by mistake.
			e.Error = labels.Prefix + "password_env: the container has no variable of that name, or it is empty"
		}
	}
	return e, true
}

func environmentOf(assignments []string) map[string]string {
	env := map[string]string{}
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		env[name] = value
	}
	return env
}

// isPterodactyl is false for the containers in which Pterodactyl installs a server.
func isPterodactyl(all map[string]string) bool { return all["ContainerType"] == "server_process" }

// withPterodactylVariables takes EVENPING_MAX_PING for evenping.max_ping, since the panel sets no labels.
func withPterodactylVariables(own, env map[string]string) map[string]string {
	merged := map[string]string{}
	for name, value := range env {
		// The panel passes a variable that was left blank as an empty one.
		if key, ours := strings.CutPrefix(name, "EVENPING_"); ours && value != "" {
			merged[labels.Prefix+strings.ToLower(key)] = value
		}
	}
	// An egg has its other variables also on the servers that do not want evenping.
	if merged[labels.Prefix+"game"] == "" && len(own) == 0 {
		return nil
	}
	for label, value := range own {
		merged[label] = cmp.Or(merged[label], value)
	}
	if primaryPort := env["SERVER_PORT"]; primaryPort != "" {
		merged[labels.Prefix+"game_port"] = cmp.Or(merged[labels.Prefix+"game_port"], primaryPort)
	}
	return merged
}

// addrsOf puts IPv4 first.
func addrsOf(networks map[string]*network.EndpointSettings) (addrs []netip.Addr) {
	for _, endpoint := range networks {
		if endpoint != nil {
			addrs = append(addrs, endpoint.IPAddress, endpoint.GlobalIPv6Address)
		}
	}
	addrs = slices.DeleteFunc(addrs, func(addr netip.Addr) bool { return !addr.IsValid() })
	slices.SortFunc(addrs, netip.Addr.Compare)
	return addrs
}

func publishedPorts(published network.PortMap) (ports []api.ContainerPort) {
	for inside, bindings := range published {
		hasIPv4 := slices.ContainsFunc(bindings, func(b network.PortBinding) bool { return b.HostIP.Is4() })
		for _, binding := range bindings {
			hostPort, err := strconv.ParseUint(binding.HostPort, 10, 16)
			// The engine adds a binding for IPv6 by itself, sometimes on another port.
			if err != nil || hasIPv4 && binding.HostIP == netip.IPv6Unspecified() {
				continue
			}
			ports = append(ports, api.ContainerPort{
				Protocol: string(inside.Proto()), Port: inside.Num(), HostAddr: binding.HostIP, HostPort: uint16(hostPort),
			})
		}
	}
	sortPorts(ports)
	return ports
}

// sortPorts makes an unchanged container compare as equal.
func sortPorts(ports []api.ContainerPort) {
	slices.SortFunc(ports, func(a, b api.ContainerPort) int {
		return cmp.Or(
			cmp.Compare(a.Protocol, b.Protocol),
			cmp.Compare(a.HostPort, b.HostPort),
			a.HostAddr.Compare(b.HostAddr),
			cmp.Compare(a.Port, b.Port),
		)
	})
}
