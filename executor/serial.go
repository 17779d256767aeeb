package executor

import "sync"

// serial runs steps one at a time in the order given. It has a goroutine only while there are steps.
type serial struct {
	mu      sync.Mutex
	steps   []func()
	running bool
}

// post queues a step and never blocks.
func (s *serial) post(step func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.steps = append(s.steps, step)
	if !s.running {
		s.running = true
		go s.run()
	}
}

func (s *serial) run() {
	for {
		s.mu.Lock()
		steps := s.steps
		s.steps, s.running = nil, len(steps) > 0
		s.mu.Unlock()
		if len(steps) == 0 {
			return
		}
		for _, step := range steps {
			step()
		}
	}
}
