// Package kubernetes tells the agent which Pods and Agones GameServers of its node ask to be equalized.
package kubernetes

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"evenping/api"
)

var (
	pods        = schema.GroupVersionResource{Version: "v1", Resource: "pods"}
	secrets     = schema.GroupVersionResource{Version: "v1", Resource: "secrets"}
	gameServers = schema.GroupVersionResource{Group: "agones.dev", Version: "v1", Resource: "gameservers"}
)

// reference names a Secret or a GameServer.
type reference struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// lookup returns nil for an object that does not exist, and an error if that is not known.
type lookup func(reference) (*unstructured.Unstructured, error)

// Node follows one node's Pods, and each Secret and GameServer that they refer to.
// The API server cannot select those by node, so each has a watch of its own.
type Node struct {
	cluster dynamic.Interface
	pods    *mirror
	related map[reference]*mirror
	changed chan struct{}
}

// WatchNode goes on until ctx ends.
func WatchNode(ctx context.Context, cluster dynamic.Interface, name string) *Node {
	n := &Node{cluster: cluster, related: map[reference]*mirror{}, changed: make(chan struct{}, 1)}
	n.pods = startMirror(ctx, cluster.Resource(pods), "spec.nodeName", name, n.signal)
	return n
}

func (n *Node) signal() {
	select {
	case n.changed <- struct{}{}:
	default:
	}
}

// containers returns the Pods that ask to be equalized, the oldest first. It fails until all Pods are known:
// a part of them would end the others' delays.
func (n *Node) containers(ctx context.Context) ([]api.Container, error) {
	all, err := n.pods.objects()
	if err != nil {
		return nil, err
	}
	slices.SortFunc(all, func(a, b *unstructured.Unstructured) int {
		return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), cmp.Compare(a.GetUID(), b.GetUID()))
	})

	used := map[reference]bool{}
	find := func(ref reference) (*unstructured.Unstructured, error) {
		used[ref] = true
		return n.find(ctx, ref)
	}
	var containers []api.Container
	for _, pod := range all {
		if c, wanted := describe(pod, find); wanted {
			containers = append(containers, c)
		}
	}

	for ref, m := range n.related {
		if !used[ref] {
			m.stop()
			delete(n.related, ref)
		}
	}
	return containers, nil
}

// find is a lookup. It starts to follow an object when it is first asked for.
func (n *Node) find(ctx context.Context, ref reference) (*unstructured.Unstructured, error) {
	if n.related[ref] == nil {
		objects := n.cluster.Resource(ref.resource).Namespace(ref.namespace)
		n.related[ref] = startMirror(ctx, objects, "metadata.name", ref.name, n.signal)
	}
	found, err := n.related[ref].objects()
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}
