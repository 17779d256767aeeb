package lifecycle

import (
	"time"

	"porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/internal/health"
)

// trackingMarks are the labels and annotations by which GitOps tools know their objects.
var trackingMarks = [][2]string{
	{"argocd.argoproj.io/tracking-id", "Argo CD"},
	{"argocd.argoproj.io/instance", "Argo CD"},
	{"app.kubernetes.io/instance", "Argo CD"}, // its default mark before version 3
	{"kustomize.toolkit.fluxcd.io/name", "Flux"},
	{"helm.toolkit.fluxcd.io/name", "Flux"},
}

func ttlIgnored(task *v1alpha1.TaskInstance) (health.Verdict, bool) {
	if task.Spec.TTLAfterFinished == "" {
		return health.Verdict{}, false
	}
	for _, mark := range trackingMarks {
		if key, tool := mark[0], mark[1]; task.Labels[key] != "" || task.Annotations[key] != "" {
			return health.Verdict{
				Type: v1alpha1.ConditionTTLIgnored, Reason: v1alpha1.ReasonTracked,
				Message: "ttlAfterFinished is ignored: the task is marked " + key + ", so " + tool + " would create and run it again",
			}, true
		}
	}
	return health.Verdict{}, false
}

// expiry returns when a finished task is to be deleted, or false if it stays.
func expiry(task *v1alpha1.TaskInstance) (time.Time, bool) {
	if _, ignored := ttlIgnored(task); ignored || task.Spec.TTLAfterFinished == "" || task.Status.FinishTime == nil {
		return time.Time{}, false
	}
	return task.Status.FinishTime.Add(task.Spec.TTLAfterFinished.Value()), true
}
