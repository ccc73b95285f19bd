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

func newStack(t *testing.T) *stack {
	s := &stack{t, t.TempDir(), t.TempDir(), map[string]string{}}
	for _, build := range [][2]string{
		{"jaeger", "github.com/jaegertracing/jaeger/cmd/jaeger"}, {"collector", "."}, {".", "../existing"}, {".", "../../cmd/stagebar"},
	} {
		if out, err := exec.Command("go", "build", "-C", build[0], "-o", s.bin, build[1]).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
	}
	for _, name := range []string{"OTLP_GRPC", "OTLP_HTTP", "JAEGER", "JAEGER_UI", "PROMETHEUS"} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		testkit.Must(t, err)
		defer listener.Close()
		s.env["STAGEBAR_"+name] = listener.Addr().String()
	}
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
func (s *stack) serve(program, config string, addresses ...string) (stop func()) {
	var log strings.Builder
	cmd := s.command(program, "--config", filepath.Join(testkit.Root(), config))
	cmd.Stderr = &log
	testkit.Must(s.t, cmd.Start())
	s.t.Cleanup(func() {
		if _ = cmd.Wait(); s.t.Failed() {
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

func (s *stack) collector() (stop func()) {
	return s.serve("collector", "collector-config.yaml", "OTLP_GRPC", "OTLP_HTTP", "PROMETHEUS")
}

func get(t *testing.T, url string) string {
	res, err := http.Get(url)
	testkit.Must(t, err)
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	testkit.Must(t, err)
	return string(body)
}
