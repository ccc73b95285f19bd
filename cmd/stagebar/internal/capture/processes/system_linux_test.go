package processes

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/stagebar/stagebar/internal/instrument/clock"
	"github.com/stagebar/stagebar/internal/testkit"
)

// The test takes the looks itself, while the programs wait for it.
func TestRealProgramsAreFollowed(t *testing.T) {
	for name, hasCounter := range map[string]bool{"by the newest id": true, "by listing": false} {
		t.Run(name, func(t *testing.T) {
			w, err := New(traits)
			testkit.Must(t, err)
			if !hasCounter {
				w.system.close()
				w.system.(*proc).loadavg = nil
			}
			cmd := exec.Command("sh", "-c", "AGENT_HOOK=. sh hook.sh SECRET; (env sh tool.sh; :); :")
			cmd.Dir = testkit.Write(t, t.TempDir(), "hook.sh", "echo; read line", "tool.sh", "echo; head -n 1")
			cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
			stdin, _ := cmd.StdinPipe()
			stdout, _ := cmd.StdoutPipe()
			testkit.Must(t, cmd.Start())
			w.begin(cmd.Process.Pid, clock.Now())
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				w.look(clock.Now())
				_, _ = stdin.Write([]byte("\n"))
			}
			testkit.Must(t, cmd.Wait())

			// With a call before them all, none can be the agent.
			runs := w.Stop().Runs(Work{Calls: []Period{between(0, 1)}})
			var names, hooks []string
			for _, run := range runs {
				names = append(names, run.Name)
				if run.Hook {
					hooks = append(hooks, run.Name)
				}
			}
			testkit.Equal(t, names, []string{"hook.sh", "tool.sh"})
			testkit.Equal(t, hooks, []string{"hook.sh"})
		})
	}
}

func TestStatusAgreesWithProcfs(t *testing.T) {
	system, err := openSystem()
	testkit.Must(t, err)
	defer system.close()
	self, got := system.open(os.Getpid())
	defer self.close()
	process, err := procfs.Self()
	testkit.Must(t, err)
	want, err := process.Stat()
	testkit.Must(t, err)
	testkit.Equal(t, []any{got.parent, got.comm, got.forked}, []any{want.PPID, want.Comm, false})
	testkit.Equal(t, got.started.Sub(system.(*proc).boot), time.Duration(want.Starttime)*cpuTick)
	if later := time.Duration(want.UTime+want.STime) * cpuTick; got.ownCPU > later {
		t.Errorf("the CPU time is %v, and procfs later gives %v", got.ownCPU, later)
	}

	threads, err := procfs.AllThreads(os.Getpid())
	testkit.Must(t, err)
	other := slices.IndexFunc(threads, func(p procfs.Proc) bool { return p.PID != os.Getpid() })
	thread, _ := system.open(threads[other].PID)
	testkit.Equal(t, thread, nil)
}

func FuzzParseStat(f *testing.F) {
	line, _ := os.ReadFile("/proc/self/stat")
	f.Add(line)
	f.Add([]byte("1 (a) b) Z 0"))
	f.Fuzz(func(t *testing.T, line []byte) {
		if s, _ := parseStat(line, time.Time{}); len(s.comm) > len(line) {
			t.Error("the name is longer than its line")
		}
	})
}

// BenchmarkStatus compares one look at a process with the same look by procfs.
func BenchmarkStatus(b *testing.B) {
	b.Run("stagebar", func(b *testing.B) {
		system, err := openSystem()
		testkit.Must(b, err)
		self, _ := system.open(os.Getpid())
		for b.Loop() {
			self.status()
		}
	})
	b.Run("procfs", func(b *testing.B) {
		self, err := procfs.Self()
		testkit.Must(b, err)
		for b.Loop() {
			_, _ = self.Stat()
		}
	})
}

// BenchmarkWatching runs a pretend agent bare and watched, in turns. It has ten idle helpers,
// and starts 100 short programs and a long one. The results are the share of a core that
// watching takes, and the agent's time as a ratio to its bare time.
func BenchmarkWatching(b *testing.B) {
	const agent = `for i in $(seq 10); do sleep 2 & done; for i in $(seq 100); do git --version; sleep 0.01; done; sleep 2`
	ownCPU := func() time.Duration {
		var usage syscall.Rusage
		testkit.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	var bare, watched, cpu time.Duration
	for b.Loop() {
		began := time.Now()
		testkit.Must(b, exec.Command("sh", "-c", agent).Run())
		bare += time.Since(began)

		w, err := New(traits)
		testkit.Must(b, err)
		cmd, began, before := exec.Command("sh", "-c", agent), time.Now(), ownCPU()
		testkit.Must(b, cmd.Start())
		w.Watch(cmd.Process.Pid)
		testkit.Must(b, cmd.Wait())
		w.Stop()
		watched, cpu = watched+time.Since(began), cpu+ownCPU()-before
	}
	b.ReportMetric(100*cpu.Seconds()/watched.Seconds(), "%core")
	b.ReportMetric(watched.Seconds()/bare.Seconds(), "x-bare")
}
