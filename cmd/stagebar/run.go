package main

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/stagebar/stagebar/cmd/stagebar/internal/agents"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/presets"
	"github.com/stagebar/stagebar/cmd/stagebar/internal/capture/proxy"
	"github.com/stagebar/stagebar/internal/names"
	"github.com/stagebar/stagebar/internal/recorder"
	"github.com/stagebar/stagebar/internal/recorder/otlpenv"
)

type runFlags struct {
	*recording
	tapes        *tapeOptions
	encoder      recorder.Encoder
	proxies      []string
	prepare      string
	runs, warmup int

	noPresets, noProcesses, noPrompts bool
}

func runCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- CMD...",
		Short: "Measure any agent, unchanged",
		Long: `Starts CMD, follows the programs that it starts, and takes its OpenTelemetry
spans on loopback. When it ends, the report goes to standard error, and the exit
status is CMD's. An endpoint that you had set still gets its telemetry.

` + agents.Commands() + ` get their own telemetry turned on, for this
run alone. --proxy also reads the model calls of any agent: their times, tokens,
prompt sizes and tools. It takes:

  auto            whichever of these leaves the agent as it is
  https           the providers' hosts, through HTTPS_PROXY
  https://HOST    another host, in the same way
  VAR=URL         URL, by way of a base URL that is put in VAR
  HOST:PORT=URL   URL, on a fixed loopback port. With no CMD, until Ctrl-C`,
		Example: `  stagebar run --proxy auto -- opencode run "fix the test"
  stagebar run --proxy https://gateway.example.com -- cline "fix the test"
  stagebar run --proxy OPENAI_BASE_URL=https://api.openai.com/v1 -- python agent.py
  stagebar run --runs 6 --warmup 1 --prepare ./reset.sh --out small -- ./agent`,
	}
	f := measuringFlags(cmd)
	f.tapes.addFileFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), c, args) }
	return cmd
}

// measuringFlags adds the flags that run and try share.
func measuringFlags(cmd *cobra.Command) *runFlags {
	flags := cmd.Flags()
	flags.SetInterspersed(false) // What follows the command is the command's.
	f := &runFlags{
		recording: recordingFlags(cmd, "stagebar-out"), runs: 1, encoder: recorder.Encoder{Settings: map[string]string{}},
	}
	// These are parsed later, since a flag's own error would quote a URL's key.
	flags.StringArrayVar(&f.proxies, "proxy", nil, "read the model calls, in a `WAY` from above; repeatable")
	flags.BoolVar(&f.noPresets, "no-presets", false, "do not turn a known agent's telemetry on")
	flags.BoolVar(&f.noProcesses, "no-processes", false, "do not follow the programs that the command starts")
	flags.BoolVar(&f.noPrompts, "no-prompts", false, "do not weigh the prompts that pass the proxy")
	countFlag(cmd, &f.runs, "runs", 1, "times to run the command")
	countFlag(cmd, &f.warmup, "warmup", 0, "times to run it first, unrecorded")
	flags.StringVar(&f.prepare, "prepare", "", "run the shell command `CMD` before each pass, untimed")
	f.tapes = tapeFlags(cmd)
	flags.Var(value{kind: "KEY=VALUE", set: f.addSetting}, "setting",
		"record a variable of the experiment, for diff; repeatable")
	stageFlag(cmd, &f.encoder.Rules)
	keepContent := keepContentFlag(cmd)
	cmd.PreRun = func(*cobra.Command, []string) { f.encoder.KeepContent = *keepContent }
	return f
}

func (f *runFlags) addSetting(text string) error {
	key, setting, ok := strings.Cut(text, "=")
	if !ok || key == "" {
		return errors.New("it is not a setting such as model=small")
	}
	f.encoder.Settings[key] = setting
	return nil
}

// readProxies reads the values of --proxy. With no command, only a fixed port can be reached.
func (f *runFlags) readProxies(hasCommand bool) (options presets.Options, err error) {
	fixed := 0
	for _, text := range f.proxies {
		switch lower := strings.ToLower(text); {
		case lower == "auto":
			options.Proxy = true
		case lower == "https":
			options.KnownHosts = true
		case strings.HasPrefix(lower, "https://"):
			host, err := proxy.ParseHost(text)
			if err != nil {
				return options, usageError("%w", err)
			}
			options.Hosts = append(options.Hosts, host)
		default:
			route, err := proxy.Parse(text)
			if err != nil {
				return options, usageError("%w", err)
			}
			if options.Given = append(options.Given, route); route.Listen != "" {
				fixed++
			}
		}
	}
	switch {
	case hasCommand:
	case fixed == 0 || fixed < len(f.proxies):
		return options, usageError("run takes a command after --, unless each --proxy is HOST:PORT=URL")
	case f.runs > 1 || f.warmup > 0:
		return options, usageError("--runs and --warmup need a command after --")
	}
	return options, nil
}

// plan reads the flags and the agent's own settings, and changes nothing.
func (f *runFlags) plan(c console, args []string) (capture.Config, otlpenv.Targets, error) {
	config := capture.Config{Processes: !f.noProcesses, Traits: agents.Processes(), Prompts: !f.noPrompts, Warn: c.say}
	targets, err := readTargets(f.otlp)
	if err != nil {
		return config, targets, err
	}
	config.Collectors, err = capture.ReadCollectors(targets.Traces, f.otlp != "")
	if err != nil {
		return config, targets, usageError("%w", err)
	}

	options, err := f.readProxies(len(args) > 0)
	if err != nil {
		return config, targets, err
	}
	config.Child = capture.NewChild(args, c.stdin, c.stdout, c.stderr)
	if exit, err := config.Child.Check(); err != nil {
		return config, targets, exitError{exit.Code, err}
	}
	options.Agents, options.Telemetry = agents.Presets(), !f.noPresets
	options.Taped = f.tapes.record != "" || f.tapes.replay != ""
	config.Preset, config.Keeper, config.Replays = presets.Read(args, options), keeperCommandLine(), f.tapes.replay != ""
	config.Routes = config.Preset.Given
	return config, targets, nil
}

func (f *runFlags) run(ctx context.Context, c console, args []string) error {
	config, targets, err := f.plan(c, args)
	if err != nil {
		return err
	}
	for _, warning := range config.Preset.Warnings {
		c.say(warning)
	}
	// The user's rules come first, and so win.
	f.encoder.Rules = append(f.encoder.Rules, config.Preset.Tools.Rules()...)
	routes := slices.Concat(config.Routes, config.Preset.Routes)
	config.Tape, err = f.tapes.open(len(routes)+len(config.Preset.Hosts) > 0)
	if err != nil {
		return err
	}
	session, err := capture.Open(config)
	if err != nil {
		return err
	}
	if summary := config.Preset.Summary(); summary != "" {
		c.say(summary)
	}
	for _, line := range session.Openings() {
		c.say(line)
	}
	if len(args) == 0 {
		c.say("measuring until Ctrl-C")
	}

	// The run folder is not touched until the first measured pass is about to start, so
	// that a warm-up which fails or is interrupted leaves the last run in place.
	p := f.newPasses(c, config.Child)
	for p.prepareNext(ctx) && p.done < f.warmup {
		p.finish(session.WarmUp())
	}
	if p.mayGoOn() {
		maps.Copy(f.encoder.Settings, f.tapes.noted(routes, config.Preset.NamedHosts))
		if config.Preset.Agent != "" {
			f.encoder.Settings[names.NotedPrefix+names.NotedAgent] = config.Preset.Agent
		}
		p.measure(ctx, c, session, targets)
		if advice := session.Advice(); advice != "" && p.err == nil {
			c.say(advice)
		}
	}
	p.err = cmp.Or(p.err, session.Close())
	return p.outcome(c)
}
