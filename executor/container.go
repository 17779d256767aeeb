package executor

import "sync"

// A Container limits how many tasks run at once and gives each a runner: the place where the steps
// that may take a while (validating, starting, freezing, thawing) run one after another. Tracking,
// killing and timing out work that has started never wait for a runner.
type Container interface {
	// Acquire takes a slot, or returns ErrFull at once.
	Acquire() (Slot, error)
	// Usage reports how many slots are taken.
	Usage() Usage
}

// A Slot is one task's place in a Container.
type Slot interface {
	// Run queues a step on the slot's runner and returns at once. Steps run in order, one at a time.
	Run(step func())
	// Release frees the slot. It is called once, and Run is not called afterwards.
	Release()
}

// Usage is a Container's slot use.
type Usage struct {
	Used, Slots int
}

// NewExclusive returns a container in which each task owns a runner, so that no task waits for another's steps.
func NewExclusive(slots int) Container { return NewShared(slots, slots) }

// NewShared returns a container that spreads up to slots tasks evenly over a fixed number of runners.
// It suits many tasks that mostly wait: however many run, only that number are being started at once.
func NewShared(runners, slots int) Container {
	return &container{runners: make([]runner, max(runners, 1)), usage: Usage{Slots: slots}}
}

type container struct {
	mu      sync.Mutex
	runners []runner
	usage   Usage
}

type runner struct {
	serial
	tasks int
}

func (c *container) Acquire() (Slot, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.usage.Used >= c.usage.Slots {
		return nil, ErrFull
	}
	idlest := &c.runners[0]
	for i := 1; i < len(c.runners) && idlest.tasks > 0; i++ {
		if c.runners[i].tasks < idlest.tasks {
			idlest = &c.runners[i]
		}
	}
	idlest.tasks++
	c.usage.Used++
	return slot{c, idlest}, nil
}

func (c *container) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usage
}

type slot struct {
	container *container
	runner    *runner
}

func (s slot) Run(step func()) { s.runner.post(step) }

func (s slot) Release() {
	s.container.mu.Lock()
	defer s.container.mu.Unlock()
	s.runner.tasks--
	s.container.usage.Used--
}
