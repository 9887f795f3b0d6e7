//go:build linux

package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
)

// Mode is what one command may do beyond the policy's minimum.
type Mode int

const (
	// Offline has no network.
	Offline Mode = iota
	// Online reaches the policy's registries through a proxy.
	Online
	// Unpacking is Offline with a writable checkout. It is for git, not for the stranger's code.
	Unpacking
)

const (
	homeInside    = "/home/kalku"
	programInside = "/run/kalku"
	userInside    = "1000"
	sharedMemory  = 256 << 20
)

var etcFiles = map[string]string{
	"passwd": "kalku:x:" + userInside + ":" + userInside + "::" + homeInside + ":/bin/sh\n",
	"group":  "kalku:x:" + userInside + ":\n",
	"hosts":  "127.0.0.1 localhost kalku\n::1 localhost\n",
}

// system is what toolchains need. Most of /etc stays out, as secrets are kept there.
var system = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/localtime", "/etc/mime.types", "/etc/os-release", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/java*", "/etc/maven", "/etc/python3*",
}

// toolchainPaths are variables that name a part of a toolchain. The sandbox gets both the variable and the part.
var toolchainPaths = []string{"GOROOT", "JAVA_HOME", "RUSTUP_HOME", "MIX_REBAR3", "KALKU_WORKERS_DIR"}

func (s *Sandbox) readable() []string {
	var paths []string
	for _, pattern := range system {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	for _, name := range toolchainPaths {
		if path := os.Getenv(name); path != "" {
			paths = append(paths, path)
		}
	}
	return append(paths, s.policy.Read...)
}

// offlineEnv makes package managers use what they have, where they would first try the network.
var offlineEnv = []string{"GOPROXY=off", "PIP_NO_INDEX=1", "UV_OFFLINE=1", "CARGO_NET_OFFLINE=true", "MAVEN_ARGS=--offline", "HEX_OFFLINE=1"}

func (p *Space) environment(mode Mode) []string {
	policy := p.sandbox.policy
	env := []string{"CI=true", "LANG=C.UTF-8", "USER=kalku"}
	for _, name := range append([]string{"PATH", "GOTOOLCHAIN"}, toolchainPaths...) {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	switch {
	case policy.Off:
		return slices.Concat(env, []string{"HOME=" + p.home, "TMPDIR=" + p.temp()}, policy.Env)
	case mode == Online:
		return slices.Concat(env, []string{"HOME=" + homeInside}, proxyEnv, policy.Env)
	default:
		return slices.Concat(env, []string{"HOME=" + homeInside}, policy.Env, offlineEnv)
	}
}

func (p *Space) bwrapArgs(mode Mode) []string {
	s := p.sandbox
	args := []string{
		"--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		// bubblewrap's own first process would hold the command's output where the command's children can open it.
		"--as-pid-1",
		"--uid", userInside, "--gid", userInside, "--hostname", "kalku",
		"--proc", "/proc", "--dev", "/dev", "--size", strconv.Itoa(sharedMemory), "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
		"--bind", p.temp(), "/tmp", "--bind", p.home, homeInside, "--ro-bind", s.path("kalku"), programInside,
	}
	for _, path := range s.readable() {
		args = append(args, "--ro-bind", path, path)
	}
	for name := range etcFiles {
		args = append(args, "--ro-bind", s.path(name), "/etc/"+name)
	}
	bind := "--ro-bind"
	if mode == Unpacking {
		bind = "--bind"
	}
	return append(args, bind, p.Checkout, p.Root, "--remount-ro", "/", "--chdir", p.Root, "--")
}

// Run hands use a command that runs argv in the space. use starts it, ends it when the context
// that it is given ends, and waits for it. Run's error says which limit ended it, if one did.
func (p *Space) Run(ctx context.Context, mode Mode, argv []string, use func(context.Context, *exec.Cmd)) error {
	s := p.sandbox
	if s.policy.Off {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Root, p.environment(mode), &syscall.SysProcAttr{Setpgid: true}
		use(ctx, cmd)
		return nil
	}
	if mode == Unpacking {
		if err := s.handOver(p.Checkout); err != nil {
			return err
		}
	}
	ours, theirs, err := controlPair()
	if err != nil {
		return err
	}
	cmd := exec.Command(s.bwrap, slices.Concat(p.bwrapArgs(mode), entryArgs(s.policy, mode), argv)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = "/", p.environment(mode), []*os.File{theirs}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if s.changesUser() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}

	ctx, stop := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { _ = ours.Close() })
	verdict := make(chan error)
	go func() {
		err := p.supervise(ctx, ours)
		stop(err)
		verdict <- err
	}()
	use(ctx, cmd)
	stop(nil)
	_ = theirs.Close()
	if err = <-verdict; errors.Is(err, errDisk) {
		// Left there, it would end every later run too.
		err = errors.Join(err, remove(p.home))
	}
	return err
}

// Execute runs a short command to its end. Its error holds the output.
func (p *Space) Execute(ctx context.Context, mode Mode, argv ...string) error {
	var output bytes.Buffer
	var failure error
	err := p.Run(ctx, mode, argv, func(ctx context.Context, cmd *exec.Cmd) {
		cmd.Stdout, cmd.Stderr = &output, &output
		if failure = cmd.Start(); failure == nil {
			// The whole group: until bubblewrap has set its child up, that child would wait for it for ever.
			defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()
			failure = cmd.Wait()
		}
	})
	if err == nil && failure != nil {
		return fmt.Errorf("%s: %w: %.2000s", argv[0], failure, bytes.TrimSpace(output.Bytes()))
	}
	return err
}
