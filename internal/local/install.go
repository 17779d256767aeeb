package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"porpoise.dev/porpoise/config"
	"porpoise.dev/porpoise/internal/kube"
)

// install applies the CRDs and roles as soon as the API server takes them, and waits until it serves Porpoise's kinds.
func install(ctx context.Context, restConfig *rest.Config, client *kube.Client) error {
	manifests, err := installation()
	if err != nil {
		return err
	}
	cluster, err := dynamic.NewForConfig(restConfig)
	if err != nil {
		return err
	}
	for _, manifest := range manifests {
		var object unstructured.Unstructured
		if err := yaml.Unmarshal(manifest, &object); err != nil {
			return err
		}
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		var refusal error
		err := await(ctx, func(ctx context.Context) error {
			_, err := cluster.Resource(resource).Apply(ctx, object.GetName(), &object, metav1.ApplyOptions{FieldManager: "porpoise", Force: true})
			if apierrors.IsInvalid(err) {
				refusal, err = err, nil
			}
			return err
		})
		if err := errors.Join(err, refusal); err != nil {
			return err
		}
	}
	return await(ctx, func(ctx context.Context) error {
		one := metav1.ListOptions{Limit: 1}
		_, tasks := client.Tasks("").List(ctx, one)
		_, schedules := client.Schedules("").List(ctx, one)
		_, pools := client.Pools("").List(ctx, one)
		return errors.Join(tasks, schedules, pools, client.Raw().Get().AbsPath("/readyz").Do(ctx).Error())
	})
}

func installation() (manifests [][]byte, err error) {
	names, err := fs.Glob(config.Manifests, "*/*.yaml")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		manifest, err := config.Manifests.ReadFile(name)
		if err != nil {
			return nil, err
		}
		manifests = append(manifests, manifest)
	}
	for _, namespace := range []string{systemNamespace, metav1.NamespaceDefault} {
		manifests = append(manifests, fmt.Appendf(nil, "{apiVersion: v1, kind: Namespace, metadata: {name: %s}}", namespace))
	}
	for _, u := range []user{managerUser, workerUser} {
		manifests = append(manifests, fmt.Appendf(nil, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %s},
			roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: User, name: %[1]s}]}`, u))
	}
	return manifests, nil
}
