package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/otel"
)

// The exit statuses, beside 0 and those of a command that "run" started.
const (
	statusFailure = 1
	statusUsage   = 2
	statusSlower  = 3
)

// exitError ends the program with a status. Its error, if any, is printed.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint(e.err) }

func usageError(format string, args ...any) error {
	return exitError{statusUsage, fmt.Errorf(format, args...)}
}

func rootCommand(c console) *cobra.Command {
	root := &cobra.Command{
		Use:   "stagebar",
		Short: "Find what makes a coding agent slow: which tool, which program, which part of the prompt",
		Example: `  stagebar report
  stagebar run --proxy auto -- claude -p "fix the test"
  stagebar demo`,
		Version: version(), SilenceErrors: true, SilenceUsage: true,
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(demoCommand(c), runCommand(c), tryCommand(c), reportCommand(c), diffCommand(c), whatifCommand(c),
		watchCommand(c), profileCommand(c), plotCommand(c), pushCommand(c), mockCommand(c), keepCommand(c))
	return root
}

func execute(args []string, c console) int {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { c.say(err.Error()) }))
	root := rootCommand(c)
	root.SetArgs(args)
	root.SetIn(c.stdin)
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	// What goes wrong before a command's own work begins is wrong usage.
	status := statusUsage
	root.PersistentPreRun = func(*cobra.Command, []string) { status = statusFailure }

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[exitError](err); ok {
		status, err = exit.status, exit.err
	} else if status == statusUsage {
		err = fmt.Errorf("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	}
	if err != nil {
		c.say(err.Error())
	}
	return status
}

// version returns the module's version, and the commit if that does not name it.
func version() string {
	const shortHash = 12
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "(unknown)"
	}
	text := cmp.Or(info.Main.Version, "(devel)")
	for _, setting := range info.Settings {
		commit := setting.Value[:min(len(setting.Value), shortHash)]
		if setting.Key == "vcs.revision" && !strings.Contains(text, commit) {
			return text + " (" + commit + ")"
		}
	}
	return text
}

// takes checks the number of arguments, where most is -1 for any, and says what is wanted.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return fmt.Errorf("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}
