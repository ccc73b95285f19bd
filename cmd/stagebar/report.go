package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/chart"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/input/spool"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/overview"
	"github.com/stagebar/stagebar/internal/analysis"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/report"
	"github.com/stagebar/stagebar/internal/runfolder"
	"github.com/stagebar/stagebar/internal/runfolder/layout"
)

func reportCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "report [INPUT...]",
		Short: "Show what your agents' time and money went on, from their logs, a run or traces",
		Long: `With no INPUT, it reads the last 7 days of the logs that your agents keep:
Claude Code, Codex, Gemini CLI, opencode, Qwen Code, pi, Copilot CLI and Cline.
An INPUT is a run folder, a trace file (OTLP, Jaeger, Tempo or a console
exporter's, gzipped or not), an agent's log, database or export or a folder of
them, a Jaeger URL, a bare CSV file, or - for standard input. The content tells
the format. Several inputs add up.`,
		Example: `  stagebar report
  stagebar report --since 30d --by project
  stagebar report --session 53ea --turn 12
  stagebar report stagebar-out --html report.html
  stagebar report http://localhost:16686 --service my-agent --since 30m`,
	}
	asJSON := cmd.Flags().Bool("json", false, "print the summary as JSON")
	by := byFlag(cmd)
	out := cmd.Flags().String("out", "", "also write a run folder at `DIR`")
	html := cmd.Flags().String("html", "", "also write a self-contained page to `FILE`")
	keepContent := keepContentFlag(cmd)
	opts := inputFlags(cmd, c)
	cmd.Flags().BoolVar(&opts.Titles, "titles", false, "show the agents' own titles of sessions; no run folder gets them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		page := output{*html, pageFile, args}
		if err := page.check(); err != nil {
			return err
		}
		opts.KeepContent = *keepContent
		isOfWeek := len(args) == 0 && opts.Session == ""
		if isOfWeek && opts.Since.IsZero() {
			opts.Since = cmp.Or(opts.Until, time.Now()).AddDate(0, 0, -7)
		}
		run, err := loadAndSave(cmd.Context(), c, args, *opts, *out)
		if err == nil && *html != "" {
			err = page.write(c, func(w io.Writer) error { return chart.HTML(w, run, args...) })
		}
		if err != nil {
			return err
		}
		return printReport(c, run, *by, *asJSON, isOfWeek && opts.Turn == 0 && opts.Trace == "")
	}
	return cmd
}

func printReport(c console, run *analysis.Run, by overview.By, asJSON, isOfWeek bool) error {
	ofMany := !run.Bare && (by != "" || isOfWeek || overview.Suits(run))
	switch {
	case run.Bare && by != "":
		return errNoSpans
	case asJSON && ofMany:
		return overview.WriteJSON(c.stdout, run, by)
	case asJSON:
		return runfolder.WriteSummary(c.stdout, run)
	case by != "":
		return overview.WriteGroups(c.stdout, run, by, widthOf(c.stdout))
	case ofMany:
		return overview.Write(c.stdout, run, widthOf(c.stdout))
	}
	return report.Write(c.stdout, run, widthOf(c.stdout))
}

func byFlag(cmd *cobra.Command) *overview.By {
	const ways = "day, week, project, session, agent, version or model"
	by := new(overview.By)
	cmd.Flags().Var(value{kind: "KEY", set: func(text string) error {
		*by = overview.By(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(text)), "s"))
		if !slices.Contains(overview.Ways, *by) {
			return errors.New("it must be " + ways)
		}
		return nil
	}}, "by", "a row for each "+ways)
	return by
}

func keepContentFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("keep-content", false, "keep prompts, replies and URL queries in "+layout.FileTrace)
}

var errNoSpans = errors.New("a CSV file has no spans, which this needs; give a run folder or a trace")

// loadAndSave loads the inputs and, if out is not empty, writes them there as a run folder.
func loadAndSave(
	ctx context.Context, c console, inputs []string, opts input.Options, out string,
) (*analysis.Run, error) {
	if out == "" {
		loaded, err := input.Load(ctx, inputs, opts, nil)
		return loaded.Run, err
	}
	// "report RUN --out RUN" writes the tables again from the trace, as is needed after a kill.
	// With a flag that chooses spans the result is another run, and gets a trace of its own.
	if len(inputs) == 1 && isTraceOf(inputs[0], out) && !opts.Chooses() {
		loaded, err := input.Load(ctx, inputs, opts, nil)
		if err != nil {
			return nil, err
		}
		dir, err := runfolder.Reopen(out, c.say)
		if err != nil {
			return nil, err
		}
		return loaded.Run, cmp.Or(dir.Save(loaded.Run), dir.Close())
	}
	return loadAndCopy(ctx, c, inputs, opts, out)
}

// loadAndCopy writes the chosen spans as a new run. It touches out only when all
// the inputs have been read.
func loadAndCopy(
	ctx context.Context, c console, inputs []string, opts input.Options, out string,
) (*analysis.Run, error) {
	spooled, err := spool.New()
	if err != nil {
		return nil, err
	}
	defer spooled.Close()
	loaded, err := input.Load(ctx, inputs, opts, spooled.Add)
	if err != nil {
		return nil, err
	} else if loaded.Bare {
		return nil, errNoSpans
	}
	dir, err := runfolder.Create(out, c.say)
	if err != nil {
		return nil, err
	}
	var sinceErr error
	if loaded.Since != 0 {
		sinceErr = dir.Append(runfolder.SinceLine(loaded.Since))
	}
	err = spooled.Replay(ctx, loaded.Distinct(), func(traces ptrace.Traces) error {
		return dir.Append(runfolder.Line(traces, nil))
	})
	// The rules are on a line without spans, which the spool does not keep.
	if rules, ok := loaded.Noted[names.NotedIgnoreRules]; ok {
		err = cmp.Or(err, dir.Append(runfolder.SettingLine(names.NotedPrefix+names.NotedIgnoreRules, rules)))
	}
	saved := *loaded.Run
	saved.Titles = nil
	return loaded.Run, cmp.Or(sinceErr, err, dir.Save(&saved), dir.Close())
}

// isTraceOf reports whether name is the run in dir, or its trace.
func isTraceOf(name, dir string) bool {
	trace := filepath.Join(dir, layout.FileTrace)
	return sameFile(name, trace) || sameFile(filepath.Join(name, layout.FileTrace), trace)
}
