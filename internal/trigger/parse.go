package trigger

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	firstYear = 1970
	lastYear  = 2199
)

var macros = map[string]string{
	"@YEARLY": "0 0 1 1 *", "@ANNUALLY": "0 0 1 1 *", "@MONTHLY": "0 0 1 * *", "@WEEKLY": "0 0 * * 0",
	"@DAILY": "0 0 * * *", "@MIDNIGHT": "0 0 * * *", "@HOURLY": "0 * * * *",
}

var (
	monthNames   = strings.Fields("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC")
	weekdayNames = strings.Fields("SUN MON TUE WED THU FRI SAT")

	secondField        = field{name: "second", max: 59}
	minuteField        = field{name: "minute", max: 59}
	hourField          = field{name: "hour", max: 23}
	dayField           = field{name: "day of month", min: 1, max: 31}
	monthField         = field{name: "month", min: 1, max: 12, names: monthNames}
	quartzWeekdayField = field{name: "day of week", min: 1, max: 7, names: weekdayNames}
	unixWeekdayField   = field{name: "day of week", max: 6, names: weekdayNames, sevenIsSunday: true}
	yearField          = field{name: "year", min: firstYear, max: lastYear, linear: true}
)

// ParseCron reads a cron expression of five fields (CronJob's dialect) or of six or seven (Quartz's).
func ParseCron(expression string, zone *time.Location) (*Cron, error) {
	fields := strings.Fields(Normalize(expression))
	if len(fields) == 1 && macros[fields[0]] != "" {
		fields = strings.Fields(macros[fields[0]])
	}
	parseDays := parseQuartzDays
	switch len(fields) {
	case 5:
		fields, parseDays = append([]string{"0"}, fields...), parseUnixDays
	case 6, 7:
	default:
		return nil, fmt.Errorf("found %d fields; write five (minute hour day month weekday), "+
			"or six or seven with the second first and the year last", len(fields))
	}

	var cal calendar
	var errs [6]error
	cal.seconds, errs[0] = secondField.set(fields[0])
	cal.minutes, errs[1] = minuteField.set(fields[1])
	cal.hours, errs[2] = hourField.set(fields[2])
	cal.days, errs[3] = parseDays(fields[3], fields[5])
	cal.months, errs[4] = monthField.set(fields[4])
	if len(fields) == 7 && fields[6] != "*" {
		cal.years, errs[5] = yearField.values(fields[6])
		slices.Sort(cal.years)
	}
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return &Cron{calendar: cal, zone: zone}, nil
}

// Normalize returns the spelling shared by all expressions that differ only in letter case and spaces.
func Normalize(expression string) string {
	return strings.ToUpper(strings.Join(strings.Fields(expression), " "))
}

// field describes one position of a cron expression.
type field struct {
	name          string
	min, max      int
	names         []string // names[0] stands for min
	linear        bool     // a range cannot wrap round from max to min
	sevenIsSunday bool
}

func (f field) fault(text string, err error) error {
	return fmt.Errorf("%s %q: %w", f.name, text, err)
}

func (f field) set(text string) (bitset, error) {
	values, err := f.values(text)
	var set bitset
	for _, value := range values {
		set |= 1 << value
	}
	return set, err
}

// values reads a list of items, each a value, a range or *, with an optional step.
func (f field) values(text string) ([]int, error) {
	var values []int
	size := f.max - f.min + 1
	for item := range strings.SplitSeq(text, ",") {
		from, to, step, err := f.item(item)
		if err != nil {
			return nil, f.fault(text, err)
		}
		if to < from {
			to += size
		}
		for value := from; value <= to; value += step {
			values = append(values, f.min+(value-f.min)%size)
		}
	}
	return values, nil
}

func (f field) item(text string) (from, to, step int, err error) {
	span, stepText, stepped := strings.Cut(text, "/")
	step = 1
	if stepped {
		if step, err = number(stepText, 1, 9999); err != nil {
			return 0, 0, 0, fmt.Errorf("the step after /: %w", err)
		}
	}
	if span == "*" || span == "" && stepped {
		return f.min, f.max, step, nil
	}
	fromText, toText, ranged := strings.Cut(span, "-")
	if from, err = f.value(fromText); err != nil {
		return 0, 0, 0, err
	}
	switch {
	case ranged:
		to, err = f.value(toText)
	case stepped:
		to = f.max
	default:
		to = from
	}
	if err == nil && f.linear && to < from {
		err = errors.New("the range runs backwards")
	}
	return from, to, step, err
}

func (f field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i, nil
	}
	highest := f.max
	if f.sevenIsSunday {
		highest = 7
	}
	value, err := number(text, f.min, highest)
	if err != nil && f.names != nil {
		return 0, fmt.Errorf("%w or a name from %s to %s", err, f.names[0], f.names[len(f.names)-1])
	}
	return value, err
}

func number(text string, lowest, highest int) (int, error) {
	value, err := strconv.ParseUint(text, 10, 16)
	if err != nil || int(value) < lowest || int(value) > highest {
		return 0, fmt.Errorf("%q is not a number from %d to %d", text, lowest, highest)
	}
	return int(value), nil
}
