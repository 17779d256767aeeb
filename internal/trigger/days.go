package trigger

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// month is all that a day rule needs to know of one month.
type month struct {
	length int
	first  time.Weekday // of day 1
}

func monthOf(year int, m time.Month) month {
	return month{
		length: time.Date(year, m+1, 0, 0, 0, 0, 0, time.UTC).Day(),
		first:  time.Date(year, m, 1, 0, 0, 0, 0, time.UTC).Weekday(),
	}
}

func (m month) weekday(day int) time.Weekday { return (m.first + time.Weekday(day-1)) % 7 }

// only returns the set of one day, which is empty if the month lacks that day.
func (m month) only(day int) bitset {
	if day < 1 || day > m.length {
		return 0
	}
	return 1 << day
}

// nearestWorkday moves a weekend day to the closest Monday or Friday of the same month.
func (m month) nearestWorkday(day int) bitset {
	switch weekday := m.weekday(day); {
	case m.only(day) == 0:
		return 0
	case weekday == time.Saturday && day == 1:
		return m.only(3)
	case weekday == time.Saturday:
		return m.only(day - 1)
	case weekday == time.Sunday && day == m.length:
		return m.only(day - 2)
	case weekday == time.Sunday:
		return m.only(day + 1)
	}
	return m.only(day)
}

// firstOf returns the first day that falls on the weekday.
func (m month) firstOf(weekday time.Weekday) int { return 1 + int(weekday-m.first+7)%7 }

// A dayRule picks the days of a month on which a cron fires.
type dayRule func(month) bitset

func onDays(days bitset) dayRule {
	return func(m month) bitset { return days.below(m.length + 1) }
}

// onWeekdays takes a set in which Sunday is 0.
func onWeekdays(weekdays bitset) dayRule {
	return func(m month) (days bitset) {
		for day := 1; day <= m.length; day++ {
			if weekdays.has(int(m.weekday(day))) {
				days |= 1 << day
			}
		}
		return days
	}
}

func unrestricted(text string) bool { return text == "*" || text == "?" || text == "*/1" }

// parseUnixDays reads the day fields of five-field cron, where a day that matches either one fires.
func parseUnixDays(dayText, weekdayText string) (dayRule, error) {
	days, err := dayField.set(strings.Replace(dayText, "?", "*", 1))
	if err != nil {
		return nil, err
	}
	weekdays, err := unixWeekdayField.set(strings.Replace(weekdayText, "?", "*", 1))
	if err != nil {
		return nil, err
	}
	byDay, byWeekday := onDays(days), onWeekdays(weekdays)
	switch {
	case unrestricted(weekdayText):
		return byDay, nil
	case unrestricted(dayText):
		return byWeekday, nil
	}
	return func(m month) bitset { return byDay(m) | byWeekday(m) }, nil
}

// parseQuartzDays reads the day fields of six- and seven-field cron, where only one may restrict.
func parseQuartzDays(dayText, weekdayText string) (dayRule, error) {
	switch {
	case dayText == "?" && weekdayText == "?":
		return nil, errors.New("day of month and day of week are both ?; put * or a day in one of them")
	case dayText != "?" && unrestricted(weekdayText):
		return parseQuartzDay(dayText)
	case unrestricted(dayText):
		return parseQuartzWeekday(weekdayText)
	}
	return nil, fmt.Errorf("day of month %q and day of week %q both pick days; put ? in one of them", dayText, weekdayText)
}

// parseQuartzDay reads a plain list, or one of L, L-n, nW, LW and L-nW.
func parseQuartzDay(text string) (dayRule, error) {
	if !strings.ContainsAny(text, "LW") {
		days, err := dayField.set(text)
		return onDays(days), err
	}
	if strings.Contains(text, ",") {
		return nil, dayField.fault(text, errors.New("a list cannot hold L or W"))
	}
	pick := month.only
	dayText, workday := strings.CutSuffix(text, "W")
	if workday {
		pick = month.nearestWorkday
	}
	if dayText == "L" {
		dayText = "L-0"
	}
	if backText, fromEnd := strings.CutPrefix(dayText, "L-"); fromEnd {
		back, err := number(backText, 0, 30)
		if err != nil {
			return nil, dayField.fault(text, err)
		}
		return func(m month) bitset { return pick(m, m.length-back) }, nil
	}
	day, err := dayField.value(dayText)
	if err != nil {
		return nil, dayField.fault(text, err)
	}
	return func(m month) bitset { return pick(m, day) }, nil
}

// parseQuartzWeekday reads a plain list, or one of L, dL and d#n.
func parseQuartzWeekday(text string) (dayRule, error) {
	if text == "L" {
		text = "SAT"
	}
	if !strings.ContainsAny(text, "L#") {
		weekdays, err := quartzWeekdayField.set(text)
		return onWeekdays(weekdays >> 1), err
	}
	if strings.Contains(text, ",") {
		return nil, quartzWeekdayField.fault(text, errors.New("a list cannot hold L or #"))
	}
	weekdayText, nthText, counted := strings.Cut(text, "#")
	if !counted {
		weekdayText = strings.TrimSuffix(text, "L")
	}
	value, err := quartzWeekdayField.value(weekdayText)
	if err != nil {
		return nil, quartzWeekdayField.fault(text, err)
	}
	weekday := time.Weekday(value - 1)
	if !counted {
		return func(m month) bitset { return m.only(m.length - (m.length-m.firstOf(weekday))%7) }, nil
	}
	nth, err := number(nthText, 1, 5)
	if err != nil {
		return nil, quartzWeekdayField.fault(text, fmt.Errorf("the week after #: %w", err))
	}
	return func(m month) bitset { return m.only(m.firstOf(weekday) + 7*(nth-1)) }, nil
}
