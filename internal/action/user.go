package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/selfexec"
	"github.com/kalku/action/internal/timeouts"
)

const (
	// userVariable names the user that runs the tests. The images set it, and so mark the machine as disposable.
	userVariable  = "KALKU_TEST_USER"
	cacheVariable = "KALKU_CACHE_DIR"
)

// testUser is the user and environment that run the engine, and through it a project's code.
type testUser struct {
	env []string
	// dropped names the job's variables that make no sense in the container.
	dropped []string
	// inImage says that kalku installs the dependencies.
	inImage bool
	// user is nil unless the step runs as root in the image.
	user *syscall.Credential
	// home is that user's, and kept the folders in it that are worth keeping.
	home    string
	kept    []string
	atClose []func(context.Context) error
}

func newTestUser(token string, languages []language.Language) (*testUser, error) {
	name := os.Getenv(userVariable)
	t := &testUser{env: withoutSecrets(os.Environ(), token), inImage: name != "", kept: keptFolders(languages)}
	if !t.inImage {
		return t, nil
	}
	uid := uint32(os.Geteuid())
	if uid == 0 {
		account, err := user.Lookup(name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", userVariable, err)
		}
		id, idErr := strconv.ParseUint(account.Uid, 10, 32)
		group, groupErr := strconv.ParseUint(account.Gid, 10, 32)
		if err := errors.Join(idErr, groupErr); err != nil {
			return nil, fmt.Errorf("%s: %w", userVariable, err)
		}
		uid, t.user = uint32(id), &syscall.Credential{Uid: uint32(id), Gid: uint32(group)}
		t.home = account.HomeDir
		t.env = append(t.env, "HOME="+account.HomeDir, "USER="+name, "LOGNAME="+name)
	}
	t.env, t.dropped = withoutHostToolchains(t.env, uid, languages)
	return t, nil
}

// prepare returns the request as the user can carry it out.
func (t *testUser) prepare(ctx context.Context, request engine.Request) (_ engine.Request, err error) {
	request.Install = t.inImage
	if cache := os.Getenv(cacheVariable); t.user != nil && cache != "" {
		if request.CacheDir, err = t.borrowCache(ctx, cache); err != nil {
			return request, fmt.Errorf("cannot use %s: %w", cacheVariable, err)
		}
	}
	if t.user != nil && !t.canRead(ctx, request.Root) {
		if request.Root, err = t.copyCheckout(ctx, request.Root); err != nil {
			return request, fmt.Errorf("the tests' user cannot read the checkout, and copying it failed: %w", err)
		}
	}
	return request, nil
}

// measure runs the engine as the user, on a request that prepare returned.
func (t *testUser) measure(ctx context.Context, request engine.Request, progress func(engine.Progress)) *report.Report {
	self, err := os.Executable()
	if err != nil {
		return report.Failure(request.Scope, err)
	}
	cmd := exec.Command(self, selfexec.MeasureSubcommand)
	cmd.Dir, cmd.Env = request.Root, t.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: t.user}
	return selfexec.Measure(ctx, cmd, request, progress)
}

// borrowCache gives the user a folder in the job's cache, for kalku and the package managers, and arranges for the job to get it back.
func (t *testUser) borrowCache(ctx context.Context, cache string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(cache, "container"))
	if err != nil {
		return "", err
	}
	if err := makeFolder(dir); err != nil {
		return "", err
	}
	t.atClose = append(t.atClose, func(ctx context.Context) error {
		// Go makes its modules' folders read-only, and the runner could not remove those.
		return errors.Join(runProgram(ctx, t.user, "chmod", "-R", "u+w", dir), runProgram(ctx, nil, "chown", "-R", "--reference="+filepath.Dir(dir), dir))
	})
	if err := t.chownToUser(ctx, dir); err != nil {
		return "", err
	}
	for _, folder := range t.kept {
		kept, usual := filepath.Join(dir, "home", folder), filepath.Join(t.home, folder)
		// A folder that cannot be linked only starts empty.
		_ = runProgram(ctx, t.user, "sh", "-c", `mkdir -p "$1" "${2%/*}" && ln -sT "$1" "$2"`, "sh", kept, usual)
	}
	return dir, nil
}

// canRead is false on a runner with a strict umask. It asks the kernel, as the user.
func (t *testUser) canRead(ctx context.Context, root string) bool {
	return runProgram(ctx, t.user, "ls", root) == nil
}

func (t *testUser) copyCheckout(ctx context.Context, root string) (string, error) {
	parent, err := os.MkdirTemp("", "kalku-checkout-")
	if err != nil {
		return "", err
	}
	t.atClose = append(t.atClose, func(context.Context) error { return os.RemoveAll(parent) })
	copied := filepath.Join(parent, filepath.Base(root))
	if err := runProgram(ctx, nil, "cp", "-a", root, copied); err != nil {
		return "", err
	}
	// The config may hold the job's token.
	if err := os.RemoveAll(filepath.Join(copied, ".git", "config")); err != nil {
		return "", err
	}
	return copied, t.chownToUser(ctx, parent)
}

func (t *testUser) chownToUser(ctx context.Context, dir string) error {
	return runProgram(ctx, nil, "chown", "-R", fmt.Sprintf("%d:%d", t.user.Uid, t.user.Gid), dir)
}

func (t *testUser) close(ctx context.Context) error {
	var err error
	for _, undo := range t.atClose {
		err = errors.Join(err, undo(ctx))
	}
	return err
}

// runProgram runs as this process's user when user is nil.
func runProgram(ctx context.Context, user *syscall.Credential, name string, args ...string) error {
	ctx, cancel := timeouts.Within(ctx, timeouts.FileCommand, name)
	defer cancel()
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: user}
	if complaint, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, cmp.Or(context.Cause(ctx), err), complaint)
	}
	return nil
}
