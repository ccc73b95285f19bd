// Package dates reads days and times as people type them.
package dates

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// dayLayouts are for a text whose words and numbers have one space between them.
	dayLayouts = []string{
		"2006 1 2", "20060102", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2 Jan 06",
	}
	yearlessLayouts = []string{"2 Jan", "2 January", "Jan 2", "January 2"}
	clockLayouts    = []string{"15:04", "15:04:05", "3:04pm", "3pm"}

	separators     = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b[\s,./-]*|[\s,./-]+`)
	numeric        = regexp.MustCompile(`^(\d{1,2}) (\d{1,2})( \d{4}| \d\d)?$`)
	clock          = regexp.MustCompile(`^(?:(.*?)(?:t|,? at |,? ))?(\d{1,2}:\d\d(?::\d\d)?(?: ?[ap]m)?|\d{1,2} ?[ap]m)$`)
	fractionalDays = regexp.MustCompile(`^\d{1,4}\.\d+d$`)
	counted        = regexp.MustCompile(
		`^-?(\d+|an?|last) ?(d|days?|w|weeks?|mo|months?|y|years?|hours?|min|mins|minutes?)(?: ago)?$`)
)

var errNoDay = errors.New("it is not a day such as 2026-12-25 or 25 Dec")

// Day returns the start of a day, in the zone of now. One without a year is the latest such day so far.
func Day(text string, now time.Time) (time.Time, error) {
	text = strings.TrimSpace(separators.ReplaceAllString(strings.ToLower(text), "$1 "))
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch text {
	case "this week":
		text = "monday"
	case "this month":
		return today.AddDate(0, 0, 1-today.Day()), nil
	}
	for back := range 8 {
		day := today.AddDate(0, 0, -back)
		name := strings.ToLower(day.Weekday().String())
		isNamed := text == name || text == name[:3] || back > 0 && text == "last "+name
		if isNamed || back == 0 && text == "today" || back == 1 && text == "yesterday" {
			return day, nil
		}
	}
	layouts, yearless := dayLayouts, yearlessLayouts
	if parts := numeric.FindStringSubmatch(text); parts != nil {
		first, _ := strconv.Atoi(parts[1]) // It is all digits.
		second, _ := strconv.Atoi(parts[2])
		order := "2 1"
		if second > 12 {
			order = "1 2"
		} else if first <= 12 && first != second {
			return time.Time{}, errors.New("it does not show which is the day and which the month; write it as 2026-12-25")
		}
		layouts, yearless = []string{order + " 2006", order + " 06"}, []string{order}
	}
	for _, layout := range layouts {
		if day, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return day, nil
		}
	}
	for _, layout := range yearless {
		if day, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			if day = day.AddDate(now.Year(), 0, 0); day.After(now) {
				day = day.AddDate(-1, 0, 0)
			}
			return day, nil
		}
	}
	return time.Time{}, errNoDay
}

// Time reads a time, or how long before now it was. A day means its start, and a time of day means today's.
func Time(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.Join(strings.Fields(text), " "))
	if at, isRelative := ago(text, now); isRelative {
		return at, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if at, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "T", 1))); err == nil {
			return at, nil
		}
	}
	dayText, clockText := text, "00:00"
	if parts := clock.FindStringSubmatch(text); parts != nil {
		dayText, clockText = cmp.Or(parts[1], "today"), strings.ReplaceAll(parts[2], " ", "")
	}
	day, err := Day(dayText, now)
	if err != nil && !errors.Is(err, errNoDay) {
		return day, err
	}
	for _, layout := range clockLayouts {
		if at, clockErr := time.Parse(layout, clockText); err == nil && clockErr == nil {
			return time.Date(day.Year(), day.Month(), day.Day(), at.Hour(), at.Minute(), at.Second(), 0, day.Location()), nil
		}
	}
	return time.Time{}, errors.New("it is not a time such as 90m, 2d, 1w, monday, 09:30, 25 Dec or 2026-12-25T09:30")
}

func ago(text string, now time.Time) (at time.Time, isRelative bool) {
	if length, err := time.ParseDuration(strings.TrimSuffix(text, " ago")); err == nil || text == "now" {
		return now.Add(-length.Abs()), true
	}
	if fractionalDays.MatchString(text) {
		days, _ := strconv.ParseFloat(strings.TrimSuffix(text, "d"), 64) // The pattern is that of a number.
		return now.Add(-time.Duration(days * float64(24*time.Hour))), true
	}
	parts := counted.FindStringSubmatch(text)
	if parts == nil {
		return at, false
	}
	const longest = 1_000_000
	n, err := strconv.Atoi(parts[1])
	if errors.Is(err, strconv.ErrSyntax) { // as in "a week ago"
		n = 1
	}
	switch n, unit := min(n, longest), parts[2]; {
	case strings.HasPrefix(unit, "mi"):
		return now.Add(-time.Duration(n) * time.Minute), true
	case unit[0] == 'h':
		return now.Add(-time.Duration(n) * time.Hour), true
	case unit[0] == 'd':
		return now.AddDate(0, 0, -n), true
	case unit[0] == 'w':
		return now.AddDate(0, 0, -7*n), true
	case unit[0] == 'm':
		return now.AddDate(0, -n, 0), true
	default:
		return now.AddDate(-n, 0, 0), true
	}
}
