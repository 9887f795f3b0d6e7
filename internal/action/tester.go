package action

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/kalku/action/internal/engine"
	"github.com/kalku/action/internal/selfexec"
)

const (
	// userVariable names the user that runs the tests. The images set it, and so mark the machine as disposable.
	userVariable  = "KALKU_TEST_USER"
	cacheVariable = "KALKU_CACHE_DIR"
)

// tester is who runs the engine, and through it a project's code.
type tester struct {
	env []string
	// dropped names the job's variables that make no sense in the container.
	dropped []string
	// inImage says that dependencies are ours to install; user is nil unless there are rights to give up.
	inImage bool
	user    *syscall.Credential
	atClose []func() error
}

func newTester(token string) (*tester, error) {
	name := os.Getenv(userVariable)
	t := &tester{env: withoutSecrets(os.Environ(), token), inImage: name != ""}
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
		t.env = append(t.env, "HOME="+account.HomeDir, "USER="+name, "LOGNAME="+name)
	}
	t.env, t.dropped = withoutDangling(t.env, uid)
	return t, nil
}

// prepare returns the engine's command, and the request as that process can carry it out.
func (t *tester) prepare(request engine.Request) (*exec.Cmd, engine.Request, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, request, err
	}
	request.Install = t.inImage
	if cache := os.Getenv(cacheVariable); t.user != nil && cache != "" {
		if request.CacheDir, err = t.borrowCache(cache); err != nil {
			return nil, request, fmt.Errorf("cannot use %s: %w", cacheVariable, err)
		}
	}
	if t.user != nil && !t.canRead(request.Root) {
		if request.Root, err = t.copyCheckout(request.Root); err != nil {
			return nil, request, fmt.Errorf("the tests' user cannot read the checkout, and copying it failed: %w", err)
		}
	}
	cmd := exec.Command(self, selfexec.MeasureSubcommand)
	cmd.Dir, cmd.Env = request.Root, t.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: t.user}
	return cmd, request, nil
}

// borrowCache gives the user a folder in the job's cache, and arranges for the job to get it back.
func (t *tester) borrowCache(cache string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(cache, "container"))
	if err != nil {
		return "", err
	}
	if err := makeFolder(dir); err != nil {
		return "", err
	}
	t.atClose = append(t.atClose, func() error { return runProgram("chown", "-R", "--reference="+filepath.Dir(dir), dir) })
	return dir, t.give(dir)
}

// canRead is false on a runner with a strict umask. It asks the kernel, as the user.
func (t *tester) canRead(root string) bool {
	probe := exec.Command("ls", root)
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: t.user}
	return probe.Run() == nil
}

func (t *tester) copyCheckout(root string) (string, error) {
	parent, err := os.MkdirTemp("", "kalku-checkout-")
	if err != nil {
		return "", err
	}
	t.atClose = append(t.atClose, func() error { return os.RemoveAll(parent) })
	copied := filepath.Join(parent, filepath.Base(root))
	if err := runProgram("cp", "-a", root, copied); err != nil {
		return "", err
	}
	// The config may hold the job's token.
	if err := os.RemoveAll(filepath.Join(copied, ".git", "config")); err != nil {
		return "", err
	}
	return copied, t.give(parent)
}

func (t *tester) give(dir string) error {
	return runProgram("chown", "-R", fmt.Sprintf("%d:%d", t.user.Uid, t.user.Gid), dir)
}

func (t *tester) close() error {
	var err error
	for _, undo := range t.atClose {
		err = errors.Join(err, undo())
	}
	return err
}

func runProgram(name string, args ...string) error {
	if complaint, err := exec.Command(name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", name, err, complaint)
	}
	return nil
}
