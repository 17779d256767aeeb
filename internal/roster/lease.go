// Package roster defines a worker's Lease, through which three parties speak. The manager creates it
// to ask for a worker and marks it to drain one. The worker claims it, once, and renews it. Whoever
// launched the worker marks it when the worker is proven dead.
package roster

import (
	"encoding/json"
	"strconv"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"

	"porpoise.dev/porpoise/api/v1alpha1"
)

const (
	// Heartbeat is how often a worker renews its Lease.
	Heartbeat = 2 * time.Second
	// Silence is how long after its last renewal a worker still gets new work.
	Silence = 3 * Heartbeat
)

const (
	slotsKey = "porpoise.dev/slots"
	drainKey = "porpoise.dev/drain-timeout"
	stateKey = "porpoise.dev/state"
	usedKey  = "porpoise.dev/slots-used"
	deathKey = "porpoise.dev/death"
)

// State is what a worker says of itself.
type State string

const (
	// Requested is the state of a Lease that no worker has claimed.
	Requested State = ""
	// Ready workers take new attempts.
	Ready State = "Ready"
	// Draining workers finish what they have and then stop.
	Draining State = "Draining"
	// Stopped workers have had every result accepted and will start nothing more.
	Stopped State = "Stopped"
)

// A Worker is the content of a Lease.
type Worker struct {
	Name, Pool string
	// Used is the slots in use at the last renewal.
	Slots, Used int32
	State       State
	RenewTime   time.Time
	// DrainTimeout is set once the manager wants the worker gone.
	DrainTimeout v1alpha1.Duration
	// Death is set once the worker and all its processes are proven dead.
	Death string
}

// Gone reports whether the worker will never run anything again.
func (w Worker) Gone() bool { return w.Death != "" || w.State == Stopped }

// Leaving reports whether the worker is gone or on its way out.
func (w Worker) Leaving() bool { return w.Gone() || w.State == Draining || w.DrainTimeout != "" }

// Read returns the content of a worker's Lease.
func Read(lease *coordinationv1.Lease) Worker {
	count := func(key string) int32 {
		n, _ := strconv.ParseUint(lease.Annotations[key], 10, 16) // none, unless it is a number
		return int32(n)
	}
	worker := Worker{
		Name: lease.Name, Pool: lease.Labels[v1alpha1.PoolLabel], Slots: count(slotsKey), Used: count(usedKey),
		State: State(lease.Annotations[stateKey]), DrainTimeout: v1alpha1.Duration(lease.Annotations[drainKey]),
		Death: lease.Annotations[deathKey],
	}
	if lease.Spec.RenewTime != nil {
		worker.RenewTime = lease.Spec.RenewTime.Time
	}
	return worker
}

// Request returns the Lease that asks for a new worker. It has no owner, because a worker outlives its
// pool for as long as it drains. A name is never used twice, so no attempt can pass to a second process.
func Request(namespace, pool string, slots int32) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: namespace, Name: pool + "-" + rand.String(8),
		Labels:      map[string]string{v1alpha1.PoolLabel: pool},
		Annotations: map[string]string{slotsKey: strconv.Itoa(int(slots))},
	}}
}

// Renew returns the merge patch of a heartbeat. With a resourceVersion it is the worker's claim.
func Renew(resourceVersion, holder string, state State, used int, now time.Time) []byte {
	return patch(coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			ResourceVersion: resourceVersion,
			Annotations:     map[string]string{stateKey: string(state), usedKey: strconv.Itoa(used)},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &holder, RenewTime: &metav1.MicroTime{Time: now}, LeaseDurationSeconds: new(int32(Silence.Seconds())),
		},
	})
}

// Drain returns the merge patch that tells a worker to leave.
func Drain(timeout v1alpha1.Duration) []byte { return annotate(drainKey, string(timeout)) }

// Died returns the merge patch that records the proof of a worker's death.
func Died(proof string) []byte { return annotate(deathKey, proof) }

func annotate(key, value string) []byte {
	return patch(coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{key: value}}})
}

func patch(fields coordinationv1.Lease) []byte {
	data, _ := json.Marshal(fields) // a Lease always encodes
	return data
}
