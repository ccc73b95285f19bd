//go:build stack

package stack

import (
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagebar/stagebar/internal/testkit"
)

// stack is the built programs, and the variables that place the services on free ports.
type stack struct {
	t        *testing.T
	bin, dir string
	env      map[string]string
}

// sources has the module and the package of each program.
var sources = map[string][2]string{
	"jaeger": {"jaeger", "github.com/jaegertracing/jaeger/cmd/jaeger"}, "collector": {"collector", "."},
	"existing": {".", "../existing"}, "stagebar": {".", "../../cmd/stagebar"},
}

// newStack builds the programs into one folder for all tests, where go build finds them up to date.
func newStack(t *testing.T, programs ...string) *stack {
	bin, err := filepath.Abs("../../.ci/bin/stack")
	testkit.Must(t, err)
	testkit.Must(t, os.MkdirAll(bin, 0o755))
	for _, program := range programs {
		build := sources[program]
		if out, err := exec.Command("go", "build", "-C", build[0], "-o", bin, build[1]).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	return place(t, bin)
}

// place returns a stack of the programs in bin, with its own folder and ports.
func place(t *testing.T, bin string) *stack {
	s := &stack{t, bin, t.TempDir(), map[string]string{}}
	for _, name := range []string{"OTLP_GRPC", "OTLP_HTTP", "JAEGER", "JAEGER_UI", "PROMETHEUS", "OWN", "QUERY"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		defer listener.Close()
		s.env["STAGEBAR_"+name] = listener.Addr().String()
	}
	_, s.env["STAGEBAR_OWN_PORT"], _ = net.SplitHostPort(s.env["STAGEBAR_OWN"])
	s.env["STAGEBAR_TRACE_FILE"] = filepath.Join(s.dir, "collector.jsonl")
	s.env["OTEL_EXPORTER_OTLP_ENDPOINT"] = s.url("OTLP_HTTP")
	return s
}

func (s *stack) url(name string) string { return "http://" + s.env["STAGEBAR_"+name] }

func (s *stack) command(program string, args ...string) *exec.Cmd {
	if !filepath.IsAbs(program) {
		program = filepath.Join(s.bin, program)
	}
	cmd := exec.CommandContext(s.t.Context(), program, args...)
	cmd.Dir, cmd.Env = s.dir, os.Environ()
	for name, value := range s.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (s *stack) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := s.command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, out)
	}
	return string(out)
}

// serve starts a service, and waits until it listens on the named addresses.
func (s *stack) serve(program string, args []string, addresses ...string) (stop func()) {
	var log strings.Builder
	cmd := s.command(program, args...)
	cmd.Stderr = &log
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		_ = cmd.Wait() // The test's context has killed it.
		if s.t.Failed() {
			s.t.Log(log.String())
		}
	})
	for _, name := range addresses {
		testkit.Eventually(s.t, program, func() bool {
			conn, err := net.Dial("tcp", s.env["STAGEBAR_"+name])
			return err == nil && conn.Close() == nil
		})
	}
	return func() {
		testkit.Must(s.t, cmd.Process.Signal(os.Interrupt))
		testkit.Must(s.t, cmd.Wait())
	}
}

// configs returns the arguments that name files of the repository.
func configs(paths ...string) (args []string) {
	for _, path := range paths {
		args = append(args, "--config", filepath.Join(testkit.Root(), path))
	}
	return args
}

// collector starts one with the repository's config, and any more.
func (s *stack) collector(more ...string) (stop func()) {
	return s.serve("collector", append(configs("collector-config.yaml"), configs(more...)...),
		"OTLP_GRPC", "OTLP_HTTP", "PROMETHEUS")
}

func get(t *testing.T, url string) string {
	res, err := http.Get(url)
	testkit.Must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	testkit.Must(t, err)
	return string(body)
}
