package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/profile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/tokens"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/render"
)

// defaultRuns is the fewest passes that give diff an interval.
const defaultRuns = 6

type profileFlags struct {
	profile.Config
	*recording
	endpoint, model, format       string
	patch, savePrompt, cpuProfile string
	tokens                        bool
}

func profileCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "profile [ROOT]",
		Short: "Time walk, pack, wire and apply on a real tree",
		Long: `Walks ROOT, packs it under the cap, sends the prompt over HTTP, and applies the
patch that comes back to a scratch copy. The tree is never changed. Without
--endpoint the prompt goes to a mock in this process, which measures no model.

PACK_ROOT, PACK_IGNORES and PACK_CAP give defaults. A flag beats a variable.`,
		Example: `  stagebar profile
  stagebar profile ~/src/app --ignore testdata/ --cap 1MiB --out after
  stagebar profile --endpoint http://localhost:8080/v1 --model qwen --cap 20kB`,
		Args: takes(0, 1, "one folder at most; to turn ignores off, write --ignores=false"),
	}
	f := &profileFlags{recording: recordingFlags(cmd, "stagebar-out"), Config: profile.Config{Cap: names.DefaultCap, Runs: defaultRuns, Warmup: 1}}
	flags := cmd.Flags()
	flags.BoolVar(&f.Ignores, "ignores", true, "follow ignore rules; --ignores=false skips only .git")
	flags.StringArrayVar(&f.Patterns, "ignore", nil, "also ignore `PATTERN`, in gitignore syntax; repeatable")
	flags.StringArrayVar(&f.IgnoreFiles, "ignore-file", nil, "also follow the rules in `FILE`; repeatable")
	flags.StringSliceVar(&f.Suffixes, "suffix", nil, "pack only files that end in one of `LIST`, such as .go,.md")
	flags.Var(value{"SIZE", "750kB", func(text string) (err error) { f.Cap, err = parseSize(text); return err }},
		"cap", "limit the prompt to this size; 0 for no cap")
	flags.BoolVar(&f.Secrets, "include-secrets", false, "also pack files that usually hold secrets")
	flags.BoolVar(&f.tokens, "tokens", false, "estimate the prompt's tokens")
	countFlag(cmd, &f.Runs, "runs", 1, "passes to record; 1 with --endpoint")
	countFlag(cmd, &f.Warmup, "warmup", 0, "passes to discard first; 0 with --endpoint")
	flags.StringVar(&f.endpoint, "endpoint", "", "send the source code to the model at `URL`")
	flags.StringVar(&f.model, "model", "", "the `NAME` of the model at the endpoint")
	flags.StringVar(&f.format, "format", "", "the `API` behind a base URL: openai, responses, anthropic, gemini or ollama")
	flags.StringVar(&f.patch, "patch", "", "apply the diff in `FILE` instead of the reply")
	flags.StringVar(&f.savePrompt, "save-prompt", "", "write the prompt to `FILE`")
	flags.StringVar(&f.cpuProfile, "cpuprofile", "", "write a pprof profile, labelled by stage, to `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.resolve(c, args, flags.Changed); err != nil {
			return err
		}
		ctx, stop := untilInterrupt(cmd.Context())
		defer stop()
		return f.run(ctx, c)
	}
	return cmd
}

// resolve finds what is wrong with the request before any earlier run is moved.
func (f *profileFlags) resolve(c console, args []string, given func(flag string) bool) (err error) {
	if err := f.readVariables(args, given); err != nil {
		return err
	}
	if f.endpoint != "" && f.endpoint != "mock" {
		if f.Endpoint, err = profile.ParseEndpoint(f.endpoint, f.model, f.format); err != nil {
			return usageError("%w", err)
		}
		if !given("runs") {
			f.Runs = 1
		}
		if !given("warmup") {
			f.Warmup = 0
		}
	} else if f.model != "" || f.format != "" {
		return usageError("--model and --format need --endpoint")
	}
	if !f.Ignores && len(f.Patterns)+len(f.IgnoreFiles) > 0 {
		c.say("ignores are off, so --ignore and --ignore-file have no effect")
	}
	for i, suffix := range f.Suffixes {
		// People write go, .go and *.go.
		if suffix = strings.TrimPrefix(strings.TrimSpace(suffix), "*"); !strings.Contains(suffix, ".") {
			suffix = "." + suffix
		}
		f.Suffixes[i] = suffix
	}
	for i, file := range f.IgnoreFiles { // The root's own comes first, then the working directory's.
		if _, err := os.Stat(filepath.Join(f.Root, file)); err != nil {
			f.IgnoreFiles[i], _ = filepath.Abs(file)
		}
	}
	if f.patch != "" {
		if f.Patch, err = os.ReadFile(f.patch); err != nil {
			return fmt.Errorf("cannot read the patch: %w", err)
		}
	}
	return nil
}

func (f *profileFlags) readVariables(args []string, given func(flag string) bool) (err error) {
	if f.Root = cmp.Or(os.Getenv("PACK_ROOT"), "."); len(args) > 0 {
		f.Root = args[0]
	}
	if text := os.Getenv("PACK_CAP"); text != "" && !given("cap") {
		if f.Cap, err = parseSize(text); err != nil {
			return usageError("PACK_CAP is %q: %w", text, err)
		}
	}
	if text := os.Getenv("PACK_IGNORES"); text != "" && !given("ignores") {
		spelled := strings.NewReplacer("yes", "1", "on", "1", "no", "0", "off", "0").Replace(strings.ToLower(strings.TrimSpace(text)))
		if f.Ignores, err = strconv.ParseBool(spelled); err != nil {
			return usageError("PACK_IGNORES is %q: it must be 0 or 1", text)
		}
	}
	return nil
}

func (f *profileFlags) run(ctx context.Context, c console) error {
	targets, err := readTargets(f.otlp)
	if err != nil {
		return err
	}
	if err := f.Check(ctx); err != nil {
		return err
	}
	f.Say, f.OwnPaths = c.say, []string{f.out}
	if f.tokens {
		f.CountTokens = tokens.NewCounter().Count
	}
	if f.savePrompt != "" {
		file, err := os.OpenFile(f.savePrompt, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return fmt.Errorf("cannot save the prompt: %w", err)
		}
		defer file.Close()
		f.Prompt, f.OwnPaths = file, append(f.OwnPaths, f.savePrompt)
	}
	run, path, err := recordRun(ctx, f.out, targets, recorder.Encoder{Settings: f.Settings(ctx)}, func(p *recorder.Pipeline) error {
		return f.measure(ctx, c, p)
	})
	if run == nil {
		return err
	} else if err != nil && run.Spans == 0 {
		return fmt.Errorf("%w (in the warm-up, so nothing was recorded; any earlier run is in %s)", err, filepath.Join(path, names.DirEarlier))
	}
	printErr := render.ReportWidth(c.stdout, run, widthOf(c.stdout))
	c.say("the run is in " + path)
	return cmp.Or(err, printErr)
}

func (f *profileFlags) measure(ctx context.Context, c console, pipeline *recorder.Pipeline) (err error) {
	if f.cpuProfile != "" {
		file, createErr := os.Create(f.cpuProfile)
		if createErr == nil {
			defer func() { err = errors.Join(err, file.Close()) }()
			createErr = pprof.StartCPUProfile(file)
		}
		if createErr != nil {
			return fmt.Errorf("cannot write the CPU profile: %w", createErr)
		}
		defer pprof.StopCPUProfile()
		f.OwnPaths = append(f.OwnPaths, f.cpuProfile)
	}
	step, done := c.progress((f.Runs + f.Warmup) * profile.StagesInPass)
	defer done()
	f.OnStage = step
	return profile.Run(ctx, f.Config, pipeline)
}
