//go:build linux

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	entrySubcommand = "__sandbox"
	// controlFD is the entry's end of the socket pair.
	controlFD = 3
)

// entryOptions say what enter sets up before it executes the command.
type entryOptions struct {
	Limits map[int]uint64
	Listen bool
}

func entryArgs(policy Policy, mode Mode) []string {
	encoded, _ := json.Marshal(entryOptions{Listen: mode == Online, Limits: map[int]uint64{
		unix.RLIMIT_NPROC: uint64(policy.Processes),
		unix.RLIMIT_DATA:  uint64(policy.MemoryMB) << 20,
		unix.RLIMIT_FSIZE: uint64(policy.DiskMB) << 20,
		unix.RLIMIT_CORE:  0,
	}})
	return []string{programInside, entrySubcommand, string(encoded)}
}

// Dispatch serves the hidden subcommand that is the first thing to run inside a sandbox, and
// returns if this process is not that. Every program that uses a Sandbox calls it first.
func Dispatch() {
	if len(os.Args) > 3 && os.Args[1] == entrySubcommand {
		fmt.Fprintln(os.Stderr, "entering the sandbox:", enter(os.Args[2], os.Args[3:]))
		os.Exit(1)
	}
}

// enter sends the parent two descriptors: the sandbox's /proc, for watching memory, and a socket that listens on the
// sandbox's loopback, for the proxy. So the sandbox needs no network route and no shared path. enter then sets
// the limits and executes argv. It returns only on failure.
func enter(encoded string, argv []string) error {
	// PR_SET_PDEATHSIG is set per thread, and only the thread that calls exec survives it.
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return err
	}
	var options entryOptions
	if err := json.Unmarshal([]byte(encoded), &options); err != nil {
		return err
	}
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return err
	}
	proc, err := unix.Open("/proc", unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	handed := []int{proc}
	if options.Listen {
		socket, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return err
		}
		address := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: proxyPort}
		if err := errors.Join(unix.Bind(socket, address), unix.Listen(socket, unix.SOMAXCONN)); err != nil {
			return err
		}
		handed = append(handed, socket)
	}
	if err := sendAndWait(handed); err != nil {
		return err
	}
	for resource, limit := range options.Limits {
		var present unix.Rlimit
		err := unix.Getrlimit(resource, &present)
		limit = min(limit, present.Max)
		if err := errors.Join(err, unix.Setrlimit(resource, &unix.Rlimit{Cur: limit, Max: limit})); err != nil {
			return err
		}
	}
	return unix.Exec(program, argv, os.Environ())
}

// sendAndWait sends the descriptors, and waits for the parent's go-ahead. If bubblewrap was killed before
// PR_SET_PDEATHSIG was set, nothing would end this process; the parent withholds the go-ahead in that case.
func sendAndWait(descriptors []int) error {
	control := os.NewFile(controlFD, "control")
	defer control.Close()
	if err := unix.Sendmsg(controlFD, []byte{0}, unix.UnixRights(descriptors...), nil, 0); err != nil {
		return err
	}
	_, err := control.Read(make([]byte, 1))
	return err
}

func controlPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	file, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer file.Close()
	conn, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	ours, _ = conn.(*net.UnixConn)
	return ours, theirs, nil
}

// receive waits for what enter hands over.
func receive(control *net.UnixConn) ([]*os.File, error) {
	const maxFiles, bytesEach = 2, 4
	extra := make([]byte, unix.CmsgSpace(maxFiles*bytesEach))
	_, length, _, _, err := control.ReadMsgUnix(make([]byte, 1), extra)
	if err != nil {
		return nil, err
	}
	messages, err := unix.ParseSocketControlMessage(extra[:length])
	if len(messages) == 0 {
		return nil, errors.Join(err, errors.New("the sandbox handed over nothing"))
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	var files []*os.File
	for _, descriptor := range descriptors {
		files = append(files, os.NewFile(uintptr(descriptor), "sandbox"))
	}
	return files, err
}
