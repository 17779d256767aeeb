package outage

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/google/go-cmp/cmp"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	. "porpoise.dev/porpoise/api/v1alpha1"
	"porpoise.dev/porpoise/controllers"
	"porpoise.dev/porpoise/internal/kube"
	"porpoise.dev/porpoise/test/storm"
)

// unreliable loses a fifth of the writes to Porpoise's kinds, half of them after they were carried out.
type unreliable struct {
	mu     sync.Mutex
	random *rand.Rand
	lost   int
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func (u *unreliable) wrap(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Method == http.MethodGet || !strings.HasPrefix(request.URL.Path, "/apis/porpoise.dev/") {
			return next.RoundTrip(request)
		}
		u.mu.Lock()
		fate := u.random.IntN(10)
		if fate < 2 {
			u.lost++
		}
		u.mu.Unlock()
		if fate == 0 {
			return nil, errors.New("request lost")
		}
		response, err := next.RoundTrip(request)
		if fate == 1 && err == nil {
			return nil, errors.Join(errors.New("answer lost"), response.Body.Close())
		}
		return response, err
	})
}

func TestLostWritesAndRestartsLoseAndDoubleNothing(t *testing.T) {
	s := own(t)
	fleet := launch(s)
	s.Must(s.Crash("manager"))
	outage := storm.Outage{MissedFrom: time.Now()}
	time.Sleep(5 * time.Second)
	outage.MissedTo = time.Now()

	config, err := kube.LoadConfig(filepath.Join(s.Dir, "credentials", "porpoise-manager.kubeconfig"))
	s.Must(err)
	network := &unreliable{random: rand.New(rand.NewPCG(1, 2))}
	config.Wrap(network.wrap)
	ctrllog.SetLogger(logr.Discard())
	for term := range 8 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1500+term*170)*time.Millisecond)
		s.Must(controllers.Run(ctx, config, controllers.Options{Namespace: "porpoise-system", Identity: "local"}))
		cancel()
	}
	s.Must(s.Release())
	judge(s, fleet, outage)
	network.mu.Lock()
	defer network.mu.Unlock()
	if network.lost < 20 {
		t.Errorf("only %d writes were lost, which shows too little", network.lost)
	}
}

func TestAShortTaskCostsThreeWritesAndAnIdleClusterNone(t *testing.T) {
	s := own(t)
	s.Apply("Schedule", "idle", `{cron: "0 0 0 1 1 ? 2099", taskTemplate: {spec: {shell: {script: "true"}}}}`)
	s.Submit("first", "", TaskSpec{})
	s.AwaitTask("first", PhaseSucceeded, ReasonCompleted)
	count := func(work func()) map[string]float64 {
		s.AwaitPool("default", func(p ExecutorPoolStatus) bool { return p.Workers == 1 && p.Running+p.Queued == 0 })
		time.Sleep(2 * time.Second) // the API server counts a request after answering it
		writes, err := s.WritesDuring(t.Context(), func() error { work(); time.Sleep(time.Second); return nil })
		s.Must(err)
		return writes
	}
	if writes := count(func() { time.Sleep(6 * time.Second) }); len(writes) > 0 {
		t.Errorf("while idle: %v", writes)
	}

	// A task may be long on a busy machine, so its own times say whether it also reported Running.
	var least, most float64
	writes := count(func() {
		for i := range 20 {
			name := fmt.Sprint("task-", i)
			s.Submit(name, "", TaskSpec{})
			attempt := s.AwaitTask(name, PhaseSucceeded, ReasonCompleted).Attempts[0]
			if least, most = least+3, most+3; attempt.FinishTime.Sub(attempt.DispatchTime.Time) >= time.Second {
				most += 2
			}
		}
	})
	if got := writes["taskinstances"]; got < least || got > most {
		t.Errorf("20 tasks cost %v writes", got)
	}
	delete(writes, "taskinstances")
	delete(writes, "executorpools")
	if diff := cmp.Diff(map[string]float64{}, writes); diff != "" {
		t.Errorf("other writes: %s", diff)
	}
}
