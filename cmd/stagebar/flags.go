package main

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/internal/ingest/dialect"
)

// value is a flag that parses itself, and shows a name for its argument in the help.
type value struct {
	kind, initial string
	set           func(string) error
}

func (v value) Type() string          { return v.kind }
func (v value) String() string        { return v.initial }
func (v value) Set(text string) error { return v.set(text) }

func countFlag(cmd *cobra.Command, into *int, name string, least int, usage string) {
	cmd.Flags().Var(value{"N", strconv.Itoa(*into), func(text string) (err error) {
		*into, err = strconv.Atoi(text)
		if err != nil || *into < least {
			return fmt.Errorf("it must be a whole number of %d or more", least)
		}
		return nil
	}}, name, usage)
}

var (
	groupedSize  = regexp.MustCompile(`^\d{1,3}([,_ ]\d{3})+$`)
	doubtfulSize = regexp.MustCompile(`,|^\d*\.\d*$`)
)

// parseSize reads 750000, 750,000, 750kB or 1MiB.
func parseSize(text string) (int64, error) {
	text = strings.TrimSpace(text)
	if groupedSize.MatchString(text) {
		text = strings.NewReplacer(",", "", "_", "", " ", "").Replace(text)
	}
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("a size cannot be negative")
	}
	// The library would read 1,5MB as 15 MB, and 750.000 as 750 bytes.
	size, err := humanize.ParseBytes(text)
	if err != nil || size > math.MaxInt64 || doubtfulSize.MatchString(text) {
		return 0, errors.New("it is not a size such as 750000, 750kB or 1.5MiB")
	}
	return int64(size), nil
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly,
}

// parseTime reads a time, or how long before now it was. A day means its start,
// and a time of day means today's, both in the local zone.
func parseTime(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	today := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, now.Location())
	switch text {
	case "now":
		return now, nil
	case "today":
		return today, nil
	case "yesterday":
		return today.AddDate(0, 0, -1), nil
	}
	if days, err := strconv.Atoi(strings.TrimSuffix(text, "d")); err == nil && strings.HasSuffix(text, "d") {
		return now.AddDate(0, 0, -max(days, -days)), nil
	}
	if ago, err := time.ParseDuration(text); err == nil {
		return now.Add(-ago.Abs()), nil
	}
	text = strings.NewReplacer(" ", "T", "/", "-").Replace(strings.ToUpper(text))
	for _, layout := range timeLayouts {
		for _, day := range []string{"", today.Format(time.DateOnly) + "T"} {
			if t, err := time.ParseInLocation(layout, day+text, now.Location()); err == nil {
				return t, nil
			}
		}
	}
	return time.Time{}, errors.New("it is not a time such as 90m, 2d, yesterday, 09:30 or 2026-12-25T09:30")
}

func stageFlag(cmd *cobra.Command, rules *dialect.Rules) {
	cmd.Flags().Var(value{kind: "PATTERN=STAGE", set: func(text string) error {
		at := strings.LastIndexByte(text, '=')
		if at < 0 {
			return errors.New("it is not a rule such as 'db.*=tool'")
		}
		rule, err := dialect.NewRule(text[:at], text[at+1:])
		*rules = append(*rules, rule)
		return err
	}}, "stage", "count spans of that name as a stage; repeatable")
}

// inputFlags adds the flags of every command that takes an input.
func inputFlags(cmd *cobra.Command, c console) *input.Options {
	opts := &input.Options{Stdin: c.stdin, Warn: c.say}
	flags := cmd.Flags()
	flags.StringVar(&opts.Trace, "trace", "", "only the turn with this trace `ID` or number, or \"slowest\"")
	flags.StringVar(&opts.Service, "service", "", "only the spans of the service `NAME`")
	stageFlag(cmd, &opts.Rules)
	moment := func(into *time.Time) value {
		return value{kind: "TIME", set: func(text string) (err error) {
			*into, err = parseTime(text, time.Now())
			if err == nil && !opts.Until.IsZero() && !opts.Since.Before(opts.Until) {
				return errors.New("--since must be before --until")
			}
			return err
		}}
	}
	flags.Var(moment(&opts.Since), "since",
		"only what happened from this time, or this long ago (for a search of Jaeger, 1h)")
	flags.Var(moment(&opts.Until), "until", "only what happened up to this time")
	countFlag(cmd, &opts.Limit, "limit", 1, "take at most this many traces from Jaeger (default 100)")
	return opts
}
