package action

import (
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
	"github.com/kalku/action/internal/selfexec"
)

// userVariable names the user that runs the tests. The images set it, and so mark the machine as disposable.
const userVariable = "KALKU_TEST_USER"

// tester is who runs the engine, and through it a project's code.
type tester struct {
	env []string
	// dropped names the job's variables that make no sense in the container.
	dropped []string
	// inImage says that dependencies are ours to install; user is nil unless there are rights to give up.
	inImage bool
	user    *syscall.Credential
	// copied is the folder of a copy of the checkout, if one was needed.
	copied string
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
func (t *tester) prepare(ctx context.Context, request engine.Request) (*exec.Cmd, engine.Request, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, request, err
	}
	request.Install = t.inImage
	if t.user != nil && !t.canRead(request.Root) {
		if request.Root, err = t.copyCheckout(ctx, request.Root); err != nil {
			return nil, request, fmt.Errorf("the tests' user cannot read the checkout, and copying it failed: %w", err)
		}
	}
	cmd := exec.Command(self, selfexec.MeasureSubcommand)
	cmd.Dir, cmd.Env = request.Root, t.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: t.user}
	return cmd, request, nil
}

// canRead is false on a runner with a strict umask. It asks the kernel, as the user.
func (t *tester) canRead(root string) bool {
	probe := exec.Command("ls", "-A", root)
	probe.SysProcAttr = &syscall.SysProcAttr{Credential: t.user}
	return probe.Run() == nil
}

func (t *tester) copyCheckout(ctx context.Context, root string) (_ string, err error) {
	if t.copied, err = os.MkdirTemp("", "kalku-checkout-"); err != nil {
		return "", err
	}
	copied := filepath.Join(t.copied, filepath.Base(root))
	for _, command := range [][]string{
		{"cp", "-a", root, copied},
		// It may hold the job's token.
		{"rm", "-f", filepath.Join(copied, ".git", "config")},
		{"chown", "-R", fmt.Sprintf("%d:%d", t.user.Uid, t.user.Gid), t.copied},
	} {
		if complaint, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, complaint)
		}
	}
	return copied, nil
}

func (t *tester) close() {
	if t.copied != "" {
		_ = os.RemoveAll(t.copied)
	}
}
