//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// leastFree guards the disk against what no walk finds: files that are open but deleted, or hidden.
const leastFree = 256 << 20

var errDisk = errors.New("the run used more disk than the sandbox allows")

// supervise serves the proxy and watches the totals that the kernel limits only for one process or file.
// It returns nil when ctx ends, and otherwise why the command must end.
func (p *Space) supervise(ctx context.Context, control *net.UnixConn) error {
	files, err := receive(control)
	for _, file := range files {
		defer file.Close()
	}
	if err == nil && ctx.Err() == nil {
		_, err = control.Write([]byte{0})
	}
	if ctx.Err() != nil {
		return nil
	}
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return repeat(ctx, func() error { return p.checkMemory(files[0]) }) })
	group.Go(func() error { return repeat(ctx, p.checkDisk) })
	if len(files) > 1 {
		group.Go(func() error { return p.serveProxy(ctx, files[1]) })
	}
	return group.Wait()
}

// repeat spends at most a tenth of its time in check.
func repeat(ctx context.Context, check func() error) error {
	for pause := 250 * time.Millisecond; ; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
		began := time.Now()
		if err := check(); err != nil {
			return err
		}
		pause = max(250*time.Millisecond, 9*time.Since(began))
	}
}

func (p *Space) checkMemory(proc *os.File) error {
	inside, err := procfs.NewFS(fmt.Sprintf("/proc/self/fd/%d", proc.Fd()))
	if err != nil {
		return err
	}
	processes, err := inside.AllProcs()
	if err != nil {
		return err
	}
	var used uint64
	for _, process := range processes {
		// One that has just ended uses none.
		status, _ := process.NewStatus()
		used += status.RssAnon + status.RssShmem + status.VmSwap
	}
	if most := p.sandbox.policy.MemoryMB; used > uint64(most)<<20 {
		return fmt.Errorf("the run used more memory than the sandbox allows, %d MiB", most)
	}
	return nil
}

func (p *Space) checkDisk() error {
	const blockSize, leastPerFile = 512, 1024
	var used int64
	for _, dir := range []string{p.dir, p.home} {
		walkInside(dir, func(root *os.Root, path string, _ fs.DirEntry) {
			if info, err := root.Lstat(path); err == nil {
				stat, _ := info.Sys().(*syscall.Stat_t)
				used += max(stat.Blocks*blockSize, leastPerFile)
			}
		})
	}
	if most := p.sandbox.policy.DiskMB; used > int64(most)<<20 {
		return fmt.Errorf("%w, %d MiB", errDisk, most)
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(p.dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < leastFree {
		return fmt.Errorf("%w: the disk is nearly full", errDisk)
	}
	return nil
}
