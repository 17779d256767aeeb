package kube

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

// Object is a Kubernetes object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Follow calls see, one call at a time, for each version of the selected objects until ctx ends; gone
// marks an object that is no longer selected. What it shows never goes back in time. It is back within
// about a second of the API server, where an informer would stay away for up to a minute.
func Follow[T Object, L runtime.Object](ctx context.Context, client *gentype.ClientWithList[T, L], selection metav1.ListOptions, see func(object T, gone bool)) {
	f := follower[T, L]{client: client, selection: selection, see: see}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if err := f.listAndWatch(ctx); err != nil && ctx.Err() == nil {
			logr.FromContextOrDiscard(ctx).Error(err, "Cannot watch; trying again")
		}
	}, time.Second)
}

type follower[T Object, L runtime.Object] struct {
	client    *gentype.ClientWithList[T, L]
	selection metav1.ListOptions
	see       func(T, bool)
	known     map[types.UID]T
}

func (f *follower[T, L]) listAndWatch(ctx context.Context) error {
	version, err := f.list(ctx)
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector, options.LabelSelector = f.selection.FieldSelector, f.selection.LabelSelector
			return f.client.Watch(ctx, options)
		},
	})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	// An error event, such as for a version that has expired, is the last one.
	for event := range watcher.ResultChan() {
		if object, ok := event.Object.(T); ok {
			f.take(object, event.Type == watch.Deleted)
		}
	}
	return nil
}

func (f *follower[T, L]) list(ctx context.Context) (version string, err error) {
	list, err := f.client.List(ctx, f.selection)
	if err != nil {
		return "", err
	}
	missing := f.known
	f.known = map[types.UID]T{}
	err = meta.EachListItemWithAlloc(list, func(item runtime.Object) error {
		delete(missing, item.(T).GetUID())
		f.take(item.(T), false)
		return nil
	})
	if err != nil {
		return "", err
	}
	for _, object := range missing {
		f.take(object, true)
	}
	return meta.NewAccessor().ResourceVersion(list)
}

func (f *follower[T, L]) take(object T, gone bool) {
	if f.known[object.GetUID()] = object; gone {
		delete(f.known, object.GetUID())
	}
	f.see(object, gone)
}
