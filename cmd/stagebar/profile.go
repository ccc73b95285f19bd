package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/profile"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/profile/tokens"
	"github.com/stagebar/stagebar/internal/model/work"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/report"
)

// defaultRuns is the fewest passes that give diff an interval.
const defaultRuns = 6

type profileFlags struct {
	profile.Config
	*recording
	endpoint, model, format       string
	keyVariable                   string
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
	f := &profileFlags{
		Config:    profile.Config{Cap: work.DefaultCap, Runs: defaultRuns, Warmup: 1},
		recording: recordingFlags(cmd, "stagebar-out"),
	}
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
	flags.StringVar(&f.keyVariable, "key-env", "", "send the key in the variable `VAR` to the endpoint")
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

// resolve completes and checks the flags. It comes before the run folder is opened, so that
// a typing error does not move the last run to earlier/.
func (f *profileFlags) resolve(c console, args []string, given func(flag string) bool) (err error) {
	if err := f.readVariables(args, given); err != nil {
		return err
	}
	if f.endpoint != "" && f.endpoint != "mock" {
		f.Endpoint, err = profile.ParseEndpoint(f.endpoint, f.model, f.format)
		if err == nil {
			err = f.Endpoint.ChooseKey(f.keyVariable)
		}
		if err != nil {
			return usageError("%w", err)
		}
		if !given("runs") {
			f.Runs = 1
		}
		if !given("warmup") {
			f.Warmup = 0
		}
	} else if f.model != "" || f.format != "" || f.keyVariable != "" {
		return usageError("--model, --format and --key-env need --endpoint")
	}
	if !f.Ignores && len(f.Patterns)+len(f.IgnoreFiles) > 0 {
		c.say("ignores are off, so --ignore and --ignore-file have no effect")
	}
	for i, suffix := range f.Suffixes {
		// People write go, .go and *.go.
		suffix = strings.TrimPrefix(strings.TrimSpace(suffix), "*")
		if !strings.Contains(suffix, ".") {
			suffix = "." + suffix
		}
		f.Suffixes[i] = suffix
	}
	for i, file := range f.IgnoreFiles { // A relative path is tried under the root, then in the working directory.
		if _, err := os.Stat(filepath.Join(f.Root, file)); err != nil {
			f.IgnoreFiles[i], _ = filepath.Abs(file)
		}
	}
	if f.patch != "" {
		f.Patch, err = os.ReadFile(f.patch)
		if err != nil {
			return fmt.Errorf("cannot read the patch: %w", err)
		}
	}
	return nil
}

func (f *profileFlags) readVariables(args []string, given func(flag string) bool) (err error) {
	f.Root = cmp.Or(os.Getenv("PACK_ROOT"), ".")
	if len(args) > 0 {
		f.Root = args[0]
	}
	if text := os.Getenv("PACK_CAP"); text != "" && !given("cap") {
		f.Cap, err = parseSize(text)
		if err != nil {
			return usageError("PACK_CAP is %q: %w", text, err)
		}
	}
	if text := os.Getenv("PACK_IGNORES"); text != "" && !given("ignores") {
		asDigit := strings.NewReplacer("yes", "1", "on", "1", "no", "0", "off", "0")
		f.Ignores, err = strconv.ParseBool(asDigit.Replace(strings.ToLower(strings.TrimSpace(text))))
		if err != nil {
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
	prompt, cpu := f.output(f.savePrompt, promptFile), f.output(f.cpuProfile, cpuProfileFile)
	if err := cmp.Or(f.Check(ctx), prompt.check(), cpu.check()); err != nil {
		return err
	}
	f.Say = c.say
	written := []string{f.out, f.savePrompt, f.cpuProfile}
	f.OwnPaths = slices.DeleteFunc(written, func(path string) bool { return path == "" })
	if f.tokens {
		f.CountTokens = tokens.NewCounter().Count
	}
	step, done := c.progress((f.Runs + f.Warmup) * profile.StagesInPass)
	done = sync.OnceFunc(done)
	defer done()
	f.OnStage = step

	profiler, err := profile.New(f.Config)
	if err != nil {
		return err
	}
	closeProfiler := sync.OnceFunc(profiler.Close)
	defer closeProfiler()
	encoder := recorder.Encoder{Settings: f.Settings(ctx)}
	if err := orInterrupted(ctx, profiler.WarmUp(ctx)); err != nil {
		return fmt.Errorf("%w (in the warm-up, so nothing was recorded, and any earlier run is still in %s)", err, f.out)
	}
	run, path, err := recordRun(ctx, f.out, targets, encoder, func(p *recorder.Pipeline) error {
		defer done()
		return withCPUProfile(cpu, func() error { return profiler.Record(ctx, p) })
	})
	if run == nil || err != nil && run.Spans == 0 {
		return err
	}
	err = cmp.Or(err, savePrompt(prompt, profiler.Prompt()))
	closeProfiler() // A closed pipe ends the program at its next write, and would leave the packed source on the disk.
	err = cmp.Or(err, report.Write(c.stdout, run, widthOf(c.stdout)))
	c.say("the run is in " + path)
	return err
}

func (f *profileFlags) output(path string, kind fileKind) output {
	inputs := []string{f.patch}
	for _, file := range f.IgnoreFiles {
		inputs = append(inputs, file, filepath.Join(f.Root, file))
	}
	return output{path, kind, inputs}
}

func savePrompt(to output, prompt io.Reader) error {
	if to.path == "" {
		return nil
	}
	file, err := to.create(0o600) // It holds source code.
	if err == nil {
		_, err = io.Copy(file, prompt)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot save the prompt: %w", err)
	}
	return nil
}

func withCPUProfile(to output, work func() error) error {
	if to.path == "" {
		return work()
	}
	file, err := to.create(0o666)
	if err != nil {
		return fmt.Errorf("cannot write the CPU profile: %w", err)
	}
	if err := pprof.StartCPUProfile(file); err != nil {
		return errors.Join(err, file.Close())
	}
	err = work()
	pprof.StopCPUProfile()
	return errors.Join(err, file.Close())
}
