package trigger

import (
	"math/bits"
	"slices"
	"time"
)

const secondsPerDay = 24 * 60 * 60

// bitset is a set of the numbers 0 to 63.
type bitset uint64

func (b bitset) has(n int) bool     { return b&(1<<n) != 0 }
func (b bitset) size() int64        { return int64(bits.OnesCount64(uint64(b))) }
func (b bitset) below(n int) bitset { return b & (1<<n - 1) }
func (b bitset) from(n int) bitset  { return b &^ (1<<n - 1) }
func (b bitset) first() int         { return bits.TrailingZeros64(uint64(b)) }

// A calendar matches wall-clock times and knows nothing of zones. A wall-clock time is given as the
// Unix time at which a clock in UTC shows it.
type calendar struct {
	seconds, minutes, hours, months bitset
	days                            dayRule
	years                           []int // sorted; nil means every year
}

func (c *calendar) daysOf(year int, m time.Month) bitset {
	if _, listed := slices.BinarySearch(c.years, year); !c.months.has(int(m)) || c.years != nil && !listed {
		return 0
	}
	return c.days(monthOf(year, m))
}

// first returns the first match in [from, until).
func (c *calendar) first(from, until int64) (int64, bool) {
	start := time.Unix(from, 0).UTC()
	year, m, day := start.Date()
	for {
		monthStart := time.Date(year, m, 1, 0, 0, 0, 0, time.UTC).Unix()
		if monthStart >= until {
			return 0, false
		}
		for days := c.daysOf(year, m).from(day); days != 0; days &= days - 1 {
			midnight := monthStart + int64(days.first()-1)*secondsPerDay
			if second, ok := c.firstOfDay(int(max(from-midnight, 0))); ok {
				return midnight + second, midnight+second < until
			}
		}
		year, m = nextMonth(year, m)
		day = 1
	}
}

// firstOfDay returns the first matching second of a day that is not before the given one.
func (c *calendar) firstOfDay(from int) (int64, bool) {
	for hours := c.hours.from(from / 3600); hours != 0; hours &= hours - 1 {
		hour := hours.first() * 3600
		for minutes := c.minutes.from(max(from-hour, 0) / 60); minutes != 0; minutes &= minutes - 1 {
			minute := hour + minutes.first()*60
			if seconds := c.seconds.from(max(from-minute, 0)); seconds != 0 {
				return int64(minute + seconds.first()), true
			}
		}
	}
	return 0, false
}

// count returns the number of matches in [from, until), a month at a time.
func (c *calendar) count(from, until int64) int64 {
	if from >= until {
		return 0
	}
	start, end := time.Unix(from, 0).UTC(), time.Unix(until, 0).UTC()
	total := c.earlierInMonth(end) - c.earlierInMonth(start)
	for year, m, _ := start.Date(); year < end.Year() || m < end.Month(); year, m = nextMonth(year, m) {
		total += c.daysOf(year, m).size() * c.hours.size() * c.minutes.size() * c.seconds.size()
	}
	return total
}

// earlierInMonth returns the number of matches before t in its month.
func (c *calendar) earlierInMonth(t time.Time) int64 {
	digits := [...]struct {
		set   bitset
		value int
	}{{c.daysOf(t.Year(), t.Month()), t.Day()}, {c.hours, t.Hour()}, {c.minutes, t.Minute()}, {c.seconds, t.Second()}}
	var total int64
	matching := true
	for _, digit := range digits {
		total *= digit.set.size()
		if matching {
			total += digit.set.below(digit.value).size()
			matching = digit.set.has(digit.value)
		}
	}
	return total
}

func nextMonth(year int, m time.Month) (int, time.Month) {
	if m == time.December {
		return year + 1, time.January
	}
	return year, m + 1
}
