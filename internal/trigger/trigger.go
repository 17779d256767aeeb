// Package trigger computes the times at which a Schedule comes due.
package trigger

import (
	"fmt"
	"sort"
	"sync"
	"time"
	_ "time/tzdata" // zones must resolve in an image that has none
)

// A Trigger is an increasing series of whole-second times.
type Trigger interface {
	// Next returns the first time strictly after the given one, or false if the series has ended.
	Next(after time.Time) (time.Time, bool)
	// Count returns the number of times in (after, through] without visiting each.
	Count(after, through time.Time) int64
}

// Nth returns the nth time, counted from 1, in (after, through]. The range must hold at least n.
func Nth(t Trigger, after, through time.Time, n int64) time.Time {
	if n == 1 {
		first, _ := t.Next(after)
		return first
	}
	seconds := sort.Search(int(through.Unix()-after.Unix()), func(s int) bool {
		return t.Count(after, time.Unix(after.Unix()+int64(s), 0)) >= n
	})
	return time.Unix(after.Unix()+int64(seconds), 0).UTC()
}

var zones sync.Map // name → *time.Location; loading one reads a file

// Zone returns the zone of an IANA name. The process's own zone cannot be named.
func Zone(name string) (*time.Location, error) {
	if known, ok := zones.Load(name); ok {
		return known.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name == "localtime" {
		return nil, fmt.Errorf("%q is not an IANA time zone; spell it like UTC, Europe/Berlin or Asia/Shanghai", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
