package shell

import (
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"time"

	"porpoise.dev/porpoise/internal/proc"
)

// reaperIdleTime is how long a spare reaper is kept. The last one stays for good.
const reaperIdleTime = 10 * time.Second

// A reaper is the handle of a reaper process.
type reaper struct {
	process  *os.Process
	requests *gob.Encoder
	replies  *gob.Decoder
	pipes    []io.Closer
	exited   chan struct{}
	retire   *time.Timer
}

func startReaper(dir string) (*reaper, error) {
	requestsOut, requestsIn, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer requestsOut.Close()
	repliesOut, repliesIn, err := os.Pipe()
	if err != nil {
		_ = requestsIn.Close()
		return nil, err
	}
	defer repliesIn.Close()
	command := &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{reaperName},
		Env:    []string{reaperVariable + "=" + dir + string(filepath.Separator), "GOMAXPROCS=2"},
		Stderr: os.Stderr, ExtraFiles: []*os.File{requestsOut, repliesIn},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true}, // out of reach of a terminal's Ctrl-C
	}
	r := &reaper{
		requests: gob.NewEncoder(requestsIn), replies: gob.NewDecoder(repliesOut),
		pipes: []io.Closer{requestsIn, repliesOut}, exited: make(chan struct{}),
	}
	if err := command.Start(); err != nil {
		r.closePipes()
		return nil, fmt.Errorf("starting a reaper: %w", err)
	}
	r.process = command.Process
	go func() {
		_ = command.Wait() // whoever uses the reaper sees its pipe end
		close(r.exited)
	}()
	return r, nil
}

func (r *reaper) closePipes() {
	for _, pipe := range r.pipes {
		_ = pipe.Close()
	}
}

// close ends a reaper that runs no script.
func (r *reaper) close() {
	r.closePipes()
	_ = r.process.Kill() // it may have exited already
	<-r.exited
}

// reapers keeps idle reapers, because starting one costs more than a short script does.
type reapers struct {
	dir    string
	mu     sync.Mutex
	idle   []*reaper // most recently used last
	closed bool
}

func (p *reapers) take() (*reaper, error) {
	for {
		r := p.pop()
		if r == nil {
			return startReaper(p.dir)
		}
		select {
		case <-r.exited:
			r.close()
		default:
			return r, nil
		}
	}
}

func (p *reapers) pop() *reaper {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	r := p.idle[len(p.idle)-1]
	p.idle = p.idle[:len(p.idle)-1]
	r.retire.Stop()
	return r
}

func (p *reapers) put(r *reaper) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		go r.close()
		return
	}
	p.idle = append(p.idle, r)
	r.retire = time.AfterFunc(reaperIdleTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if i := slices.Index(p.idle, r); i >= 0 && len(p.idle) > 1 {
			p.idle = slices.Delete(p.idle, i, i+1)
			go r.close()
		}
	})
}

func (p *reapers) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for r := p.pop(); r != nil; r = p.pop() {
		r.close()
	}
}

// Sweep kills whatever is left of the scripts that a dead program ran with the given absolute
// Options.Dir, and removes that directory. Once it returns, none of those scripts is running.
func Sweep(dir string) {
	prefix := "=" + dir + string(filepath.Separator)
	isReaper := func(p proc.Process) bool { return p.HasEnv(reaperVariable + prefix) }
	// Reapers go last: while they live, a process that has cleared its environment is still known as theirs.
	reapers, _ := proc.List(isReaper) // Kill retries a listing that fails
	proc.Kill(func(p proc.Process) bool {
		return p.HasEnv(outputsVariable+prefix) ||
			slices.ContainsFunc(reapers, func(r proc.Process) bool { return p.PPID == r.PID })
	})
	proc.Kill(isReaper)
	workspace(dir).remove()
}
