// Package sealed makes processes that can neither change a file nor use the network, for calls with made-up arguments.
// It guards against accidents. Code that means harm is a matter for the bot's sandbox.
package sealed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	"golang.org/x/net/bpf"

	"github.com/kalku/action/internal/protocol"
)

// Subcommand is the hidden subcommand that runs Exec.
const Subcommand = "__sealed"

// refused leaves out the signals between threads, which runtimes need.
var refused = strings.Fields(`
	socket connect bind listen accept accept4
	kill pidfd_send_signal rt_sigqueueinfo ptrace process_vm_writev
	creat openat2 open_by_handle_at io_uring_setup truncate mknod mknodat mkdir mkdirat rmdir unlink unlinkat
	rename renameat renameat2 link linkat symlink symlinkat chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat
	utime utimes utimensat futimesat setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr
	shmget shmat semget semop semtimedop msgget msgsnd mq_open mq_unlink
	mount umount2 reboot swapon swapoff sethostname settimeofday clock_settime`)

func policy() (seccomp.Policy, error) {
	machine, err := arch.GetInfo("")
	if err != nil {
		return seccomp.Policy{}, err
	}
	lacks := func(name string) bool {
		_, known := machine.SyscallNames[name]
		return !known
	}
	writing := func(name string, flags uint32) seccomp.NameWithConditions {
		const toWrite = uint64(os.O_WRONLY | os.O_RDWR | os.O_CREATE | os.O_TRUNC)
		return seccomp.NameWithConditions{Name: name, Conditions: []seccomp.Condition{{Argument: flags, Operation: seccomp.BitsSet, Value: toWrite}}}
	}
	opens := []seccomp.NameWithConditions{writing("open", 1), writing("openat", 2)}
	return seccomp.Policy{DefaultAction: seccomp.ActionAllow, Syscalls: []seccomp.SyscallGroup{{
		Action:             seccomp.ActionErrno,
		Names:              slices.DeleteFunc(slices.Clone(refused), lacks),
		NamesWithCondtions: slices.DeleteFunc(opens, func(c seccomp.NameWithConditions) bool { return lacks(c.Name) }),
	}}}, nil
}

// Means returns what a worker needs to seal a process, or nil on a system that cannot.
func Means() (*protocol.Sealed, error) {
	if !seccomp.Supported() {
		return nil, nil //nolint:nilnil // Workers then vary no arguments.
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	rules, err := policy()
	if err != nil {
		return nil, err
	}
	program, err := rules.Assemble()
	if err != nil {
		return nil, err
	}
	raw, err := bpf.Assemble(program)
	if err != nil {
		return nil, err
	}
	var filter bytes.Buffer
	err = binary.Write(&filter, binary.NativeEndian, raw)
	return &protocol.Sealed{Command: []string{self, Subcommand}, Filter: filter.Bytes()}, err
}

// Exec seals this process and turns it into a command. It returns only if that fails.
func Exec(command []string) int {
	fmt.Fprintf(os.Stderr, "kalku: cannot start %s sealed: %v\n", command[0], sealAndExec(command))
	return 1
}

func sealAndExec(command []string) error {
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	rules, err := policy()
	if err != nil {
		return err
	}
	// The right to install a filter belongs to the thread that gave up new privileges.
	runtime.LockOSThread()
	if err := seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: rules}); err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}
