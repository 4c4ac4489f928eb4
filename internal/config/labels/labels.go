// Package labels has what Docker's labels and Kubernetes' annotations share.
package labels

import (
	"fmt"
	"strings"

	"evenping/api"
)

// Prefix comes before each key of a server's settings.
const Prefix = "evenping."

// One tenant must not make the list of all containers too long to pass on, or to save.
const maxSize = 16 << 10

// Ours returns a copy of the labels that have the Prefix. It is nil if there are none.
func Ours(all map[string]string) (ours map[string]string) {
	for key, value := range all {
		if !strings.HasPrefix(key, Prefix) {
			continue
		}
		if ours == nil {
			ours = map[string]string{}
		}
		ours[key] = value
	}
	return ours
}

// Take removes the label of a key, and returns its value.
func Take(labels map[string]string, key string) (value string, found bool) {
	value, found = labels[Prefix+key]
	delete(labels, Prefix+key)
	return strings.TrimSpace(value), found
}

// LimitSize puts an error in the place of labels that are too long.
func LimitSize(c api.Container) api.Container {
	size := len(c.Password)
	for key, value := range c.Labels {
		size += len(key) + len(value)
	}
	if size <= maxSize {
		return c
	}
	why := fmt.Sprintf("its labels and password have %d bytes, and the limit is %d", size, maxSize)
	return api.Container{ID: c.ID, Name: c.Name, Error: why}
}
