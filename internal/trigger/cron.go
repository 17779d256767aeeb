package trigger

import (
	"iter"
	"time"
)

// horizon bounds the search of a cron without years. The rarest days, such as a fifth Monday in
// February, come round within 40 years.
const horizon = 41 * 366 * secondsPerDay

// Cron is the trigger of a cron expression in a time zone.
//
// An expression that covers all 24 hours follows elapsed time across a clock change. Any other fires
// once for each wall-clock time: at the end of a gap, and at the first pass through an overlap.
type Cron struct {
	calendar
	zone *time.Location
}

// Next implements Trigger.
func (c *Cron) Next(after time.Time) (time.Time, bool) {
	from := after.Unix() + 1
	until := from + horizon
	if c.years != nil {
		until = time.Date(c.years[len(c.years)-1]+1, time.January, 2, 0, 0, 0, 0, time.UTC).Unix()
	}
	for s := range c.stretches(from, until) {
		if s.endsGap {
			return time.Unix(s.from-1, 0).UTC(), true
		}
		if wall, ok := c.first(s.from+s.offset, s.until+s.offset); ok {
			return time.Unix(wall-s.offset, 0).UTC(), true
		}
	}
	return time.Time{}, false
}

// Count implements Trigger.
func (c *Cron) Count(after, through time.Time) (total int64) {
	for s := range c.stretches(after.Unix()+1, through.Unix()+1) {
		if s.endsGap {
			total++
		}
		total += c.count(s.from+s.offset, s.until+s.offset)
	}
	return total
}

// A stretch is a span of Unix time, [from, until), in which each matching wall-clock time fires.
type stretch struct {
	from, until int64
	offset      int64
	endsGap     bool // the second before from fires too, on behalf of times that the clock jumped over
}

// stretches cuts [from, until) at the zone's clock changes and applies the daylight-saving rule to each part.
func (c *Cron) stretches(from, until int64) iter.Seq[stretch] {
	return func(yield func(stretch) bool) {
		for from < until {
			at := time.Unix(from, 0).In(c.zone)
			start, end := at.ZoneBounds()
			s := stretch{from: from, until: until, offset: offsetAt(at)}
			switch {
			case end.IsZero():
			case end.Unix() > from:
				s.until = min(until, end.Unix())
			default: // on the last day of a leap year, ZoneBounds can return an end that has passed
				s.until = min(until, (from/secondsPerDay+1)*secondsPerDay)
			}
			if !start.IsZero() && c.hours.size() < 24 {
				c.applyClockChange(&s, start.Unix(), offsetAt(start.Add(-time.Second)))
			}
			if !yield(s) {
				return
			}
			from = s.until
		}
	}
}

// applyClockChange adjusts s for the change from the previous offset at the given time.
func (c *Cron) applyClockChange(s *stretch, change, previous int64) {
	if previous > s.offset {
		s.from = max(s.from, change+previous-s.offset)
	} else if s.from == change && c.count(change+previous, change+s.offset) > 0 {
		s.from, s.endsGap = change+1, true
	}
}

func offsetAt(t time.Time) int64 {
	_, offset := t.Zone()
	return int64(offset)
}
