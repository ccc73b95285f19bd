package command

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/syntax"
)

// Command is all that is kept of a command line.
type Command struct {
	// Name joins the programs that cannot be timed apart. It is empty if there is none, or if
	// a poll does not show what it waits for.
	Name string
	// Polls says that it only sleeps, and looks at how other work is getting on.
	Polls bool
	// Launches says that it leaves its work running in the background.
	Launches bool
}

const (
	// maxLine is how much of a command line is read. The rest is a file's content, or a script.
	maxLine = 8 << 10
	// maxJoined is how many programs a name has, and maxNesting how many shells deep they are looked for.
	maxJoined  = 4
	maxNesting = 3
)

var (
	// builtins take no time of their own.
	builtins = strings.Fields(`cd pushd popd pwd echo printf set unset export source . true false : test [ exit return
		break continue read trap type which shift`)
	// filters mostly wait for the program beside them, or show what another has written.
	filters = strings.Fields("tail head cat sed awk tee sort uniq wc cut tr jq less more yes nl column xargs")
	// searches are filters too, where they read a pipe.
	searches = strings.Fields("grep egrep rg")
	sleeps   = strings.Fields("sleep wait Start-Sleep")
	// probes ask how other work is getting on.
	probes = []string{
		"curl", "wget", "nc", "ps", "pgrep", "kill", "lsof", "ls", "date", "grep", "gh pr", "gh run", "gh api",
		"kubectl get", "kubectl logs", "docker ps", "docker logs",
	}
	// localProbes look at this machine, so they do not say what is being waited for.
	localProbes = strings.Fields("ps pgrep kill lsof ls date grep")
	programName = regexp.MustCompile(`^[A-Za-z_][\w.+-]*( [\w:.-]+)*$`)
	// shouted is a word that is sooner a variable, the end of a here-document or a key than a program.
	shouted = regexp.MustCompile(`^[^.]*[A-Z]{4}[^.]*$`)
)

// IsFilter reports whether a program mostly waits for the one beside it, as in "make 2>&1 | tail".
func IsFilter(name string) bool {
	return slices.Contains(filters, name) || slices.Contains(searches, name)
}

// OfLine reads a command line. Of one that breaks off, or is not in a POSIX shell's
// language, it takes the statements before the fault.
func OfLine(line string) Command {
	var r reading
	r.line(line)
	return r.command()
}

// OfArgs reads a command that is given as an argument list, such as "bash", "-lc", LINE.
func OfArgs(args []string) Command {
	var r reading
	r.call(args, false)
	return r.command()
}

// OfPrograms takes the names of the programs that were seen to run for one command.
func OfPrograms(names []string) Command {
	var r reading
	for _, name := range names {
		r.add(name, true)
	}
	return r.command()
}

// reading collects the programs of a command line, in order.
type reading struct {
	programs, launched []string
	minor              []string // builtins and filters, which name a line that has nothing else
	sleeps             bool
	depth              int
}

func (r *reading) command() Command {
	c := Command{Launches: len(r.launched) > 0}
	isWork := func(name string) bool { return !slices.Contains(probes, name) }
	names := r.programs
	switch {
	case r.sleeps && !slices.ContainsFunc(names, func(name string) bool {
		return isWork(name) && !slices.Contains(r.launched, name)
	}):
		c.Polls = true
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(localProbes, name) })
		if c.Launches {
			names = r.launched
		}
	case len(names) == 0 && len(r.minor) > 0:
		names = []string{r.minor[max(slices.IndexFunc(r.minor, IsFilter), 0)]}
	}
	c.Name = strings.Join(names[:min(len(names), maxJoined)], " && ")
	if len(names) > maxJoined {
		c.Name += " && ..."
	}
	return c
}

// parsers allow for a line that was cut short, and lacks a closing quote and a bracket or two.
var parsers = sync.Pool{New: func() any { return syntax.NewParser(syntax.RecoverErrors(maxNesting)) }}

func (r *reading) line(line string) {
	if r.depth == maxNesting {
		return
	}
	r.depth++
	defer func() { r.depth-- }()
	parser := parsers.Get().(*syntax.Parser)
	defer parsers.Put(parser)
	text := strings.NewReader(line[:min(len(line), maxLine)])
	// The parser stops by itself at a fault. It tells of that twice, so leaving the loop would panic.
	for statement := range parser.StmtsSeq(text) { //nolint:errcheck // See above.
		if statement != nil {
			r.statement(statement, false)
		}
	}
}

// statement reads the programs of a statement. piped says that it reads another's output.
func (r *reading) statement(statement *syntax.Stmt, piped bool) {
	before := len(r.programs)
	switch cmd := statement.Cmd.(type) {
	case nil, *syntax.FuncDecl:
	case *syntax.BinaryCmd:
		r.statement(cmd.X, piped)
		r.statement(cmd.Y, cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll)
	case *syntax.CallExpr:
		if len(cmd.Args) == 0 { // An assignment does its work in a substitution: out=$(go test).
			r.statementsIn(cmd)
		}
		r.call(wordsOf(cmd.Args), piped)
	default:
		r.statementsIn(cmd)
	}
	if statement.Background {
		r.launched = append(r.launched, r.programs[before:]...)
	}
}

func (r *reading) statementsIn(outer syntax.Node) {
	syntax.Walk(outer, func(node syntax.Node) bool {
		statement, isStatement := node.(*syntax.Stmt)
		if isStatement {
			r.statement(statement, false)
		}
		return !isStatement
	})
}

// call reads one program with its arguments, and sees through those that only start another.
func (r *reading) call(args []string, piped bool) {
	for len(args) > 0 {
		p := Identify(args, "")
		inner := innerArgs(p, args)
		switch {
		case p.Kind == Shell && len(inner) > 0:
			r.line(inner[0])
			return
		case p.Kind == Worker, len(inner) == 0:
			r.add(p.Name, piped)
			return
		}
		args = inner
	}
}

// innerArgs returns the arguments from the one on that a shell or a wrapper runs.
func innerArgs(p Program, args []string) []string {
	if p.Interpreter != "" {
		return nil
	}
	rest := args[1:]
	if _, subcommand, ok := strings.Cut(p.Name, " "); ok {
		rest = args[slices.Index(args, subcommand)+1:]
	}
	for len(rest) > 0 {
		flag := rest[0]
		isSetting := strings.Contains(flag, "=") && p.Kind != Shell
		switch {
		case slices.Contains(wrapperValueFlags, flag) && p.Kind != Shell:
			rest = rest[min(2, len(rest)):]
		case strings.HasPrefix(flag, "-"), isSetting, isNumber(flag):
			rest = rest[1:]
		case (p.Name == "mise" || p.Name == "asdf" || p.Name == "flock") && p.Kind == Wrapper:
			return nil // What follows is a subcommand that we do not know, or a file.
		default:
			return rest
		}
	}
	return nil
}

// wrapperValueFlags take the next argument, which is then not the program: "sudo -u ann make".
var wrapperValueFlags = strings.Fields(`-u -g -p -s -k -I -C -w --user --with --python --project --directory --package
	--from --group --extra --filter --signal --env-file --workspace`)

func (r *reading) add(name string, piped bool) {
	switch {
	case slices.Contains(sleeps, name):
		r.sleeps = true
	case slices.Contains(builtins, name), slices.Contains(filters, name), piped && slices.Contains(searches, name):
		if programName.MatchString(name) {
			r.minor = append(r.minor, name)
		}
	case programName.MatchString(name) && !shouted.MatchString(name) && !slices.Contains(r.programs, name):
		r.programs = append(r.programs, name)
	}
}

// unknownPart stands for a variable or a substitution, and can be in no name.
const unknownPart = "$"

// wordsOf returns each word without its quotes.
func wordsOf(words []*syntax.Word) (texts []string) {
	for _, word := range words {
		texts = append(texts, textOf(word.Parts))
	}
	return texts
}

func textOf(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(part.Value)
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(textOf(part.Parts))
		default:
			text.WriteString(unknownPart)
		}
	}
	return text.String()
}
