package javascript

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kalku/action/internal/language"
)

const (
	oldestNode  = 20
	installNode = "install Node.js 20 or newer and put it on PATH"
)

// findNode asks in the project's folder, where a version manager's shim chooses the version that the project pins.
func findNode(ctx context.Context, given language.Launch) (path, version string, err error) {
	ask := exec.CommandContext(ctx, "node", "--print", `process.version + " " + process.execPath`)
	if given.Origin != "" {
		ask.Dir = filepath.Join(given.Origin, filepath.FromSlash(given.Project))
	}
	output, err := ask.Output()
	if errors.Is(err, exec.ErrNotFound) {
		return "", "", errors.New("node is not on PATH; " + installNode)
	} else if err != nil {
		return "", "", fmt.Errorf("node does not start: %w; %s", err, installNode)
	}
	version, path, _ = strings.Cut(strings.TrimSpace(string(output)), " ")
	var major int
	if _, err := fmt.Sscanf(version, "v%d.", &major); err != nil || major < oldestNode {
		return "", "", fmt.Errorf("node is version %s; %s", version, installNode)
	}
	return path, version, nil
}

// doctor checks only Node.js. The worker's prepare and build check the runner and the dependencies.
func doctor(ctx context.Context, given language.Launch) []language.Check {
	path, version, err := findNode(ctx, given)
	if err != nil {
		return []language.Check{{Name: "Node.js", Fix: err.Error()}}
	}
	return []language.Check{{Name: "Node.js", Found: version + " (" + path + ")"}}
}
