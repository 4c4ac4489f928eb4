package kubernetes

import (
	"context"
	"errors"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
)

// mirror is a copy of some of the API server's objects. It stays as it is while that server is away,
// and catches up after a lost watch.
type mirror struct {
	store      cache.Store
	controller cache.Controller
	stop       func()
	// listErr is why the objects could not be listed the last time.
	listErr atomic.Pointer[error]
}

// startMirror follows the objects with one value of a field. It calls changed after each change, and the first list.
func startMirror(ctx context.Context, objects dynamic.ResourceInterface, field, value string, changed func()) *mirror {
	ctx, stop := context.WithCancel(ctx)
	m := &mirror{stop: stop}
	selector := fields.OneTermEqualSelector(field, value).String()
	m.store, m.controller = cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &unstructured.Unstructured{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.FieldSelector = selector
				list, err := objects.List(ctx, options)
				if err != nil {
					m.listErr.Store(&err)
					changed()
				}
				return list, err
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.FieldSelector = selector
				return objects.Watch(ctx, options)
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(any, any) { changed() },
			DeleteFunc: func(any) { changed() },
		},
	})
	go m.controller.RunWithContext(ctx)
	go func() {
		if cache.WaitForCacheSync(ctx.Done(), m.controller.HasSynced) {
			changed()
		}
	}()
	return m
}

var errNotListedYet = errors.New("the API server has not answered yet")

// objects fails until the first list has come. They must not be changed.
func (m *mirror) objects() ([]*unstructured.Unstructured, error) {
	if !m.controller.HasSynced() {
		if err := m.listErr.Load(); err != nil {
			return nil, *err
		}
		return nil, errNotListedYet
	}
	var objects []*unstructured.Unstructured
	for _, item := range m.store.List() {
		objects = append(objects, item.(*unstructured.Unstructured))
	}
	return objects, nil
}
