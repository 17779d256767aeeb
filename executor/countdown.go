package executor

import "time"

// A countdown calls expire once it has run for its whole length. One of zero length never runs.
type countdown struct {
	left    time.Duration
	expire  func()
	timer   *time.Timer
	resumed time.Time
}

func (c *countdown) resume() {
	if c.timer == nil && c.left > 0 {
		c.timer, c.resumed = time.AfterFunc(c.left, c.expire), time.Now()
	}
}

func (c *countdown) pause() {
	if c.timer != nil {
		c.timer.Stop()
		c.timer, c.left = nil, max(c.left-time.Since(c.resumed), time.Nanosecond)
	}
}
