package command

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Call is what a tool's arguments say of its work.
type Call struct {
	Command
	// Tool is the tool that did the work, where the one that was called only ran a script around it.
	Tool string
}

var (
	// shellTools run a command, in the agents that we know. They are in lower case.
	shellTools = strings.Fields(`bash shell powershell terminal execute exec_command shell_command local_shell
		container.exec run_shell_command execute_command execute_bash run_command run_commands run_terminal_cmd
		run_in_terminal`)
	// pollTools wait for a command or a sub-agent that is running already.
	pollTools = strings.Fields("bashoutput taskoutput read_bash wait wait_agent")
)

// The tools of Codex that run a script, and that type into a command or, with no text, poll it.
const (
	scriptTool = "exec"
	stdinTool  = "write_stdin"
)

// IsShellTool reports whether a tool of that name runs commands.
func IsShellTool(tool string) bool {
	return tool == scriptTool || slices.Contains(shellTools, strings.ToLower(tool))
}

// IsPollTool reports whether a tool of that name only waits for other work.
func IsPollTool(tool string) bool { return slices.Contains(pollTools, strings.ToLower(tool)) }

// Reads reports whether [OfTool] looks at the arguments of a tool.
func Reads(tool string) bool { return IsShellTool(tool) || tool == stdinTool }

// OfTool reads a tool call. Its arguments are an object, or the text of one, or of a script.
func OfTool(tool string, arguments gjson.Result) (c Call) {
	if !Reads(tool) {
		c.Polls = IsPollTool(tool)
		return c
	}
	if text := arguments.Str; text != "" {
		switch {
		case strings.HasPrefix(text, "{"):
			arguments = gjson.Parse(text)
		case tool == scriptTool:
			return ofScript(text)
		default:
			return Call{Command: OfLine(text)}
		}
	}
	if tool == stdinTool {
		c.Polls = arguments.Get("chars").Str == ""
		return c
	}
	c.Command = ofArguments(arguments)
	c.Launches = c.Launches || arguments.Get("run_in_background").Bool() || arguments.Get("is_background").Bool()
	return c
}

func ofArguments(arguments gjson.Result) Command {
	if lines := arguments.Get("commands"); lines.IsArray() {
		return OfLine(strings.Join(textsOf(lines), "\n"))
	}
	line := arguments.Get("command")
	if !line.Exists() {
		line = arguments.Get("cmd")
	}
	if line.IsArray() {
		return OfArgs(textsOf(line))
	}
	return OfLine(line.Str)
}

func textsOf(array gjson.Result) (texts []string) {
	for _, element := range array.ForEach {
		texts = append(texts, element.Str)
	}
	return texts
}

var (
	scriptCall = regexp.MustCompile(`\bawait\s+(?:Promise\.\w+\(\[\s*)?tools\.(\w{1,128})\(`)
	scriptLine = regexp.MustCompile(`\b(?:cmd|command)"?\s*:\s*("(?:[^"\\]|\\.)*"?)`)
)

// ofScript reads JavaScript that calls the agent's other tools:
//
//	const r = await tools.exec_command({cmd: "npm test"})
func ofScript(script string) (c Call) {
	var tools []string
	for _, match := range scriptCall.FindAllStringSubmatch(script, -1) {
		tools = append(tools, match[1])
	}
	tools = slices.Compact(tools)
	switch {
	case slices.ContainsFunc(tools, IsShellTool):
		var lines []string
		for _, match := range scriptLine.FindAllStringSubmatch(script, -1) {
			lines = append(lines, gjson.Parse(match[1]).Str)
		}
		c.Command = OfLine(strings.Join(lines, "\n"))
	case len(tools) != 1:
	case tools[0] == stdinTool:
		c.Polls = true
	default:
		c.Tool = strings.Clone(tools[0])
	}
	return c
}
