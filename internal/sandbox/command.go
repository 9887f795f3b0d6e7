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

	"github.com/kalku/action/internal/timeouts"
)

// Mode is what one command may do beyond the policy's minimum.
type Mode int

const (
	// Offline has no network.
	Offline Mode = iota
	// Online reaches the policy's registries through a proxy.
	Online
	// Unpacking is Offline with a writable checkout. It is for git, never for untrusted code.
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

// systemPaths are what any program needs. Most of /etc stays out, as secrets are kept there.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.*", "/etc/localtime", "/etc/mime.types", "/etc/os-release", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/ca-trust", "/etc/pki/tls/certs",
}

// pathVariables name a folder or a program. The sandbox gets both the variable and what it names.
func (p Policy) pathVariables() []string {
	names := []string{"KALKU_WORKERS_DIR"}
	for _, toolchain := range p.Toolchains {
		names = append(names, toolchain.SandboxPaths...)
	}
	return names
}

// readable lists what a sandbox sees of the machine.
func (p Policy) readable() []string {
	patterns := slices.Clone(systemPaths)
	for _, toolchain := range p.Toolchains {
		patterns = append(patterns, toolchain.SystemPaths...)
	}
	var paths []string
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		paths = append(paths, found...)
	}
	for _, name := range p.pathVariables() {
		if path := os.Getenv(name); path != "" {
			paths = append(paths, path)
		}
	}
	return append(paths, p.Read...)
}

func (p *Space) environment(mode Mode) []string {
	policy := p.sandbox.policy
	inherited := append(policy.pathVariables(), "PATH")
	// Without offline, package managers would try the network before they used what they have.
	var offline []string
	for _, toolchain := range policy.Toolchains {
		inherited, offline = append(inherited, toolchain.SandboxVariables...), append(offline, toolchain.OfflineEnv...)
	}
	env := []string{"CI=true", "LANG=C.UTF-8", "USER=kalku"}
	for _, name := range inherited {
		if value := os.Getenv(name); value != "" {
			env = append(env, name+"="+value)
		}
	}
	switch {
	case policy.Off:
		return slices.Concat(env, []string{"HOME=" + p.home, "TMPDIR=" + p.temp()}, policy.Env)
	case mode == Online:
		return slices.Concat(env, []string{"HOME=" + homeInside}, proxyEnv(policy.Toolchains), relayEnv(&p.registries, policy.Toolchains), policy.Env)
	default:
		return slices.Concat(env, []string{"HOME=" + homeInside}, policy.Env, offline)
	}
}

func (p *Space) bwrapArgs(mode Mode) []string {
	s := p.sandbox
	args := []string{
		"--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		// Otherwise bubblewrap is process 1, and the command's children could open the command's output through /proc/1/fd.
		"--as-pid-1",
		"--uid", userInside, "--gid", userInside, "--hostname", "kalku",
		"--proc", "/proc", "--dev", "/dev", "--size", strconv.Itoa(sharedMemory), "--tmpfs", "/dev/shm", "--remount-ro", "/dev",
		"--bind", p.temp(), "/tmp", "--bind", p.home, homeInside, "--ro-bind", s.path("kalku"), programInside,
	}
	for _, path := range s.policy.readable() {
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

// Run makes a command that runs argv in the space, and passes it to execute. execute must start the command, end it
// when the context that it is given ends, and wait for it. Run's error says which limit ended the command, if one did.
func (p *Space) Run(ctx context.Context, mode Mode, argv []string, execute func(context.Context, *exec.Cmd)) error {
	s := p.sandbox
	if s.policy.Off {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Root, p.environment(mode), &syscall.SysProcAttr{Setpgid: true}
		execute(ctx, cmd)
		return nil
	}
	if mode == Unpacking {
		if err := s.chownToUser(p.Checkout); err != nil {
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
	supervised := make(chan error)
	go func() {
		err := p.supervise(ctx, ours)
		stop(err)
		supervised <- err
	}()
	execute(ctx, cmd)
	stop(nil)
	_ = theirs.Close()
	if err = <-supervised; errors.Is(err, errDisk) {
		// A home that is too large would end every later run too.
		err = errors.Join(err, remove(p.home))
	}
	return err
}

// Execute runs a short command to its end. Its error holds the output.
func (p *Space) Execute(ctx context.Context, mode Mode, argv ...string) error {
	var output bytes.Buffer
	var failure error
	err := p.Run(ctx, mode, argv, func(ctx context.Context, cmd *exec.Cmd) {
		cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, timeouts.SandboxOutput
		if failure = cmd.Start(); failure == nil {
			// Kill the whole process group: a child that bubblewrap has not yet set up would otherwise wait for ever.
			defer context.AfterFunc(ctx, func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) })()
			failure = cmd.Wait()
		}
	})
	if err == nil && failure != nil {
		return fmt.Errorf("%s: %w: %.2000s", argv[0], failure, bytes.TrimSpace(output.Bytes()))
	}
	return err
}
