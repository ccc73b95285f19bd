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
	"github.com/stagebar/stagebar/internal/model/price"
	"github.com/stagebar/stagebar/internal/model/price/pricefile"
	"github.com/stagebar/stagebar/internal/words/dates"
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
	opts := &input.Options{Stdin: c.stdin, Warn: c.say, Progress: c.fileProgress}
	flags := cmd.Flags()
	flags.StringVar(&opts.Trace, "trace", "", "only the turn with this trace `ID` or number, or \"slowest\"")
	flags.StringVar(&opts.Service, "service", "", "only the spans of the service `NAME`")
	flags.StringVar(&opts.Project, "project", "", "only the sessions in the repository whose folder has this `NAME`")
	flags.StringVar(&opts.Session, "session", "", "only the session with this `ID`, or the start of one")
	countFlag(cmd, &opts.Turn, "turn", 1, "only the turn with this number")
	cmd.MarkFlagsMutuallyExclusive("turn", "trace")
	flags.Var(value{kind: "FILE", set: func(path string) (err error) {
		opts.Prices, err = pricefile.Read(path)
		return err
	}}, "prices", "your own prices, as CSV with the columns "+strings.Join(price.Columns, ","))
	stageFlag(cmd, &opts.Rules)
	moment := func(into *time.Time) value {
		return value{kind: "TIME", set: func(text string) (err error) {
			*into, err = dates.Time(text, time.Now())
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
