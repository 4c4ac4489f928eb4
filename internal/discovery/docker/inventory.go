package docker

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"evenping/api"
	"evenping/internal/config/labels"
)

// inventory is the running containers that ask to be equalized, the oldest first.
type inventory struct {
	engine  *client.Client
	entries []entry
}

type entry struct {
	api.Container
	// pid is that of the container's first process.
	pid int
}

func (inv *inventory) readAll(ctx context.Context) error {
	listCtx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	list, err := inv.engine.ContainerList(listCtx, client.ContainerListOptions{})
	if err != nil {
		return err
	}

	inv.entries = nil
	for _, summary := range slices.Backward(list.Items) { // the engine lists the newest first
		if labels.Ours(summary.Labels) == nil && !isPterodactyl(summary.Labels) {
			continue
		}
		inv.entries = append(inv.entries, entry{Container: api.Container{ID: summary.ID, Name: nameOf(summary)}})
		inv.read(ctx, summary.ID)
	}
	return nil
}

func nameOf(summary container.Summary) string {
	if len(summary.Names) == 0 {
		return summary.ID
	}
	return strings.TrimPrefix(summary.Names[0], "/")
}

// read brings one container up to date. One that the engine cannot describe affects no other.
func (inv *inventory) read(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	result, err := inv.engine.ContainerInspect(ctx, id, client.ContainerInspectOptions{})
	now, wanted := describe(result.Container)

	i := slices.IndexFunc(inv.entries, func(e entry) bool { return e.ID == id })
	switch {
	case i < 0 && wanted:
		inv.entries = append(inv.entries, now)
	case i < 0:
	case err != nil && !errdefs.IsNotFound(err):
		inv.entries[i].Pending = true
		inv.entries[i].Error = "the engine does not describe it: " + err.Error()
	case wanted:
		inv.entries[i] = now
	default:
		inv.entries = slices.Delete(inv.entries, i, i+1)
	}
}

func (inv *inventory) usesHostNetwork() bool {
	return slices.ContainsFunc(inv.entries, func(e entry) bool { return e.HostNetwork })
}

// containers gives those on the host's network the ports that they have open now.
func (inv *inventory) containers() []api.Container {
	readPorts := sync.OnceValues(portsByCgroup)
	containers := make([]api.Container, len(inv.entries))
	for i, e := range inv.entries {
		containers[i] = e.Container
		if !e.HostNetwork || e.Error != "" {
			continue
		}
		ports, err := readPorts()
		var cgroup cgroupID
		if err == nil {
			cgroup, err = cgroupOf(e.ID, e.pid)
		}
		if err != nil {
			containers[i].Pending = true
			containers[i].Error = "its ports on the host's network are not known: " + err.Error()
			continue
		}
		containers[i].Ports = ports[cgroup]
	}
	return containers
}
