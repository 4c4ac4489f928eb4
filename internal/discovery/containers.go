package discovery

import (
	"reflect"
	"slices"
	"strings"

	"evenping/api"
	"evenping/internal/config"
	"evenping/internal/config/labels"
	"evenping/internal/plain"
)

// Origin names a source of containers.
type Origin string

// The sources of containers.
const (
	FromDocker Origin = "docker"
	FromFeed   Origin = "feed"
)

// Container is one that a source has listed.
type Container struct {
	api.Container
	Origin Origin `json:"origin"`
}

// Containers are those of all sources. Of two that conflict, the earlier one is equalized.
type Containers []Container

// Replace returns the containers with a source's new list. Those that stay keep their places.
func (c Containers) Replace(origin Origin, listed []api.Container) (updated Containers, changed bool) {
	unplaced := make(map[string]api.Container, len(listed))
	for _, container := range listed {
		unplaced[container.ID] = labels.LimitSize(container)
	}
	for _, known := range c {
		now, stays := unplaced[known.ID]
		switch {
		case known.Origin != origin:
			updated = append(updated, known)
			continue
		case !stays:
		case now.Pending && !known.Pending:
			updated = append(updated, known)
		default:
			updated = append(updated, Container{now, origin})
		}
		delete(unplaced, known.ID)
	}
	for _, container := range listed {
		if now, isNew := unplaced[container.ID]; isNew {
			updated = append(updated, Container{now, origin})
			delete(unplaced, container.ID)
		}
	}
	return updated, !reflect.DeepEqual(c, updated)
}

// Admit adds the containers' servers to those of the config file.
// It also returns the containers with the admitted ones first, so that no other can displace those later.
func (c Containers) Admit(file List) (List, Containers) {
	list := file
	list.Servers = slices.Clone(file.Servers)
	admission := config.NewAdmission(file.Defaults, file.Servers)

	var admitted, others Containers
	for _, container := range c {
		if container.Pending && container.Error == "" {
			others = append(others, container)
			continue
		}
		server, err := admission.Admit(container.Container)
		if err != nil {
			list.Refused = append(list.Refused, refusal(container.Name, err))
			others = append(others, container)
			continue
		}
		list.Servers = append(list.Servers, server)
		admitted = append(admitted, container)
	}
	return list, append(admitted, others...)
}

// refusal is one line of plain text, whatever a tenant has written.
func refusal(name string, err error) api.RefusedContainer {
	return api.RefusedContainer{Name: plain.Text(name), Error: plain.Text(strings.ReplaceAll(err.Error(), "\n", "; "))}
}
