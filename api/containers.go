package api

import (
	"context"
	"net/http"
	"net/netip"
)

// ContainersRoute takes POST, if the agent's config has [discovery.feed].
const ContainersRoute = "/v1/containers"

// ContainerList is all the host's containers that ask to be equalized. It replaces the one before.
type ContainerList struct {
	Containers []Container `json:"containers"`
}

// Container is a container or a Pod. Its Labels and Password are its owner's, and the agent checks them.
// The rest must come from the container engine: it limits what the labels can name.
type Container struct {
	// ID is unique, and stays the same while the container runs.
	ID string `json:"id"`
	// Name is its server's, unless a label gives one.
	Name string `json:"name"`
	// Labels are those that start with "evenping.".
	Labels map[string]string `json:"labels,omitempty"`
	// Password is for rcon. Without one, the players come from the traffic.
	Password string `json:"password,omitempty"`

	// HostNetwork says that the container has no network of its own, and so no Addrs.
	HostNetwork bool            `json:"host_network,omitempty"`
	Addrs       []netip.Addr    `json:"addrs,omitempty"`
	Ports       []ContainerPort `json:"ports,omitempty"`

	// Error, unless empty, says why the container cannot be equalized.
	Error string `json:"error,omitempty"`
	// Pending says that the container could not be read this time. The agent keeps what it knows of it.
	Pending bool `json:"pending,omitempty"`
}

// ContainerPort is a port of the host that belongs to a container.
type ContainerPort struct {
	// Protocol is "udp" or "tcp".
	Protocol string `json:"protocol"`
	// Port is the one inside the container.
	Port uint16 `json:"port"`
	// HostAddr is zero for any address.
	HostAddr netip.Addr `json:"host_addr,omitzero"`
	HostPort uint16     `json:"host_port"`
}

// RefusedContainer is one that is not equalized.
type RefusedContainer struct {
	Name  string `json:"name"`
	Error string `json:"error"`
}

// ContainersAccepted is the answer to a ContainerList.
type ContainersAccepted struct {
	Refused []RefusedContainer `json:"refused"`
}

// FeedContainers tells the agent which containers there are. Call it after each change, and every few seconds.
func (c Client) FeedContainers(ctx context.Context, list ContainerList) (ContainersAccepted, error) {
	return call[ContainersAccepted](ctx, c, http.MethodPost, ContainersRoute, list)
}
