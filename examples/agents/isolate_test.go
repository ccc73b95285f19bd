//go:build agents && linux

package agents

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/stagebar/stagebar/internal/testkit"
)

const (
	installVariable = "STAGEBAR_AGENTS"
	// binaryVariable has the stagebar under test. It is set only inside the namespace.
	binaryVariable = "STAGEBAR_AGENTS_BINARY"
)

// TestMain does what needs the network, and then starts again without one.
func TestMain(m *testing.M) {
	run := runIsolated
	if os.Getenv(binaryVariable) != "" {
		run = func() error { return runTests(m) }
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func runTests(m *testing.M) error {
	if err := raiseLoopback(); err != nil {
		return err
	}
	if m.Run() != 0 {
		return errors.New("tests failed")
	}
	return nil
}

func runIsolated() error {
	defaultInstalls := filepath.Join(testkit.Root(), ".ci", "bin", "agents")
	installs, err := filepath.Abs(cmp.Or(os.Getenv(installVariable), defaultInstalls))
	for _, a := range agents {
		err = cmp.Or(err, a.install(filepath.Join(installs, a.name)))
	}
	node, nodeErr := exec.LookPath("node")
	goCommand, goErr := exec.LookPath("go")
	scratch, scratchErr := os.MkdirTemp("", "stagebar-agents")
	defer os.RemoveAll(scratch)
	binary := filepath.Join(scratch, "stagebar")
	buildErr := show(exec.Command("go", "build", "-o", binary, "../../cmd/stagebar"))
	if err := cmp.Or(err, nodeErr, goErr, scratchErr, buildErr); err != nil {
		return err
	}

	tests := exec.Command(os.Args[0], os.Args[1:]...)
	tests.Env = []string{
		"PATH=" + filepath.Dir(node) + ":" + filepath.Dir(goCommand) + ":/usr/bin:/bin",
		installVariable + "=" + installs, binaryVariable + "=" + binary,
	}
	tests.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Getuid() != 0 { // Anyone may make a network namespace within a user namespace.
		tests.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		tests.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		tests.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return show(tests)
}

func show(cmd *exec.Cmd) error {
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(cmd.Path), err)
	}
	return nil
}

func (a agent) install(dir string) error {
	manifest, _ := os.ReadFile(filepath.Join(dir, "node_modules", a.npmPackage, "package.json"))
	if gjson.GetBytes(manifest, "version").Str == a.version {
		return nil
	}
	return show(exec.Command("npm", "install", "--prefix", dir, "--no-audit", "--no-fund", "--silent",
		a.npmPackage+"@"+a.version))
}

// farAddress is a second address of the loopback interface. Clients pass by a proxy for 127.0.0.1.
const farAddress = "192.0.2.1"

// raiseLoopback fails unless loopback is the only interface that is up.
func raiseLoopback() error {
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return errors.New("the agents must not run with a network, but this has " + i.Name)
		}
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, _ := unix.NewIfreq("lo") // It fails only for a long name.
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	second, _ := unix.NewIfreq("lo:1")
	return errors.Join(unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request),
		second.SetInet4Addr(net.ParseIP(farAddress).To4()), unix.IoctlIfreq(socket, unix.SIOCSIFADDR, second))
}
