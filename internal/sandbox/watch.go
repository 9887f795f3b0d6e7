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

// minFreeBytes guards the disk against files that walking the folders cannot find, such as deleted ones that are still open.
const minFreeBytes = 256 << 20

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
		group.Go(func() error { return serveProxy(ctx, files[1], &p.registries) })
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
	if limit := p.sandbox.policy.MemoryMB; used > uint64(limit)<<20 {
		return fmt.Errorf("the run used more memory than the sandbox allows, %d MiB", limit)
	}
	return nil
}

func diskUse(dir string) (used int64) {
	const blockSize, minPerFile = 512, 1024
	walkInside(dir, func(root *os.Root, path string, _ fs.DirEntry) {
		if info, err := root.Lstat(path); err == nil {
			stat, _ := info.Sys().(*syscall.Stat_t)
			used += max(stat.Blocks*blockSize, minPerFile)
		}
	})
	return used
}

func (p *Space) checkDisk() error {
	if limit := p.sandbox.policy.DiskMB; diskUse(p.dir)+diskUse(p.home) > int64(limit)<<20 {
		return fmt.Errorf("%w, %d MiB", errDisk, limit)
	}
	var disk syscall.Statfs_t
	if syscall.Statfs(p.dir, &disk) == nil && disk.Bavail*uint64(disk.Bsize) < minFreeBytes {
		return fmt.Errorf("%w: the disk is nearly full", errDisk)
	}
	return nil
}
