package reni

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/git"
)

// editorsOwn matches the files that editors rewrite as one types, which would void every cached verdict.
var editorsOwn = regexp.MustCompile(`^(\..+\.sw[a-p]|\.#.+|#.+#|.+~|\.DS_Store)$`)

// Origin is the user's checkout. It is only ever read.
type Origin struct {
	Root string
	// Files is every regular file that git does not ignore, sorted, with slashes.
	Files []string

	disposable func(dir string) bool
	// tracked holds the folders with a file that git tracks; nil outside a repository.
	tracked map[string]bool
	// unneeded, if set, tells the ignored paths that copies do without.
	unneeded func(path string) bool
	// lacks and has are what Rewind was given.
	lacks []string
	has   map[string]File
}

// Inspect lists the checkout at root. A folder that disposable accepts is left out, of the list
// and of copies, unless git tracks something in it. It is given absolute paths.
func Inspect(ctx context.Context, root string, disposable func(dir string) bool) (Origin, error) {
	o := Origin{Root: root, disposable: disposable}
	list := o.walk
	if _, err := os.Lstat(filepath.Join(root, ".git")); err == nil {
		list = o.askGit
	}
	if err := list(ctx); err != nil {
		return Origin{}, err
	}
	slices.Sort(o.Files)
	o.Files = slices.Compact(o.Files)
	return o, nil
}

func (o *Origin) askGit(ctx context.Context) error {
	listing, err := git.In(o.Root).Text(ctx, "ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	o.tracked = map[string]bool{}
	for entry := range strings.SplitSeq(strings.TrimSuffix(listing, "\x00"), "\x00") {
		status, file, _ := strings.Cut(entry, " ")
		for dir := file; status != "?" && dir != "." && !o.tracked[dir]; dir = path.Dir(dir) {
			o.tracked[dir] = true
		}
		if info, err := os.Lstat(filepath.Join(o.Root, file)); err == nil && info.Mode().IsRegular() {
			o.Files = append(o.Files, file)
		}
	}
	o.Files = slices.DeleteFunc(o.Files, func(file string) bool {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if o.LeavesOut(dir) {
				return true
			}
		}
		return false
	})
	return nil
}

func (o *Origin) walk(ctx context.Context) error {
	return fs.WalkDir(os.DirFS(o.Root), ".", func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return unlessOutOfReach(err)
		case entry.IsDir() && file != "." && (entry.Name() == ".git" || o.LeavesOut(file)):
			return fs.SkipDir
		case entry.Type().IsRegular():
			o.Files = append(o.Files, file)
		}
		return context.Cause(ctx)
	})
}

// DoWithout leaves the paths that match out of every copy, as long as they hold nothing that is listed in a repository.
func (o *Origin) DoWithout(matches func(path string) bool) {
	if o.tracked == nil {
		o.Files = slices.DeleteFunc(o.Files, matches)
	}
	listed := o.Files
	o.unneeded = func(path string) bool {
		if !matches(path) {
			return false
		}
		_, isListed := slices.BinarySearch(listed, path)
		next, _ := slices.BinarySearch(listed, path+"/")
		return !isListed && (next == len(listed) || !strings.HasPrefix(listed[next], path+"/"))
	}
}

func (o *Origin) isUnneeded(path string) bool { return o.unneeded != nil && o.unneeded(path) }

// LeavesOut reports whether a folder, given from the root, is in no copy.
func (o *Origin) LeavesOut(dir string) bool {
	return !o.tracked[dir] && (o.isUnneeded(dir) || o.disposable(filepath.Join(o.Root, dir)))
}

func (o *Origin) copies(file string, entry fs.DirEntry, workspace string) bool {
	if entry.IsDir() {
		return !o.LeavesOut(file) && filepath.Join(o.Root, file) != workspace
	}
	return o.tracked[file] || (!editorsOwn.MatchString(entry.Name()) && !o.isUnneeded(file))
}

// copyTo copies ignored files too, since a build may need one that was generated.
func (o *Origin) copyTo(ctx context.Context, tree, workspace string) (outside []string, err error) {
	var repositories []string
	err = mirror{from: o.Root, to: tree, outside: &outside, skip: func(file string, entry fs.DirEntry) bool {
		if entry.Name() == ".git" {
			repositories = append(repositories, filepath.Dir(file))
			return true
		}
		return !o.copies(file, entry, workspace)
	}}.run(ctx)
	for _, dir := range repositories {
		err = errors.Join(err, borrowRepository(ctx, filepath.Join(o.Root, dir), filepath.Join(tree, dir)))
	}
	if err == nil {
		err = o.rewind(tree)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot copy %s to the temporary directory: %w; set TMPDIR to a folder with room for it", o.Root, err)
	}
	return slices.Compact(slices.Sorted(slices.Values(outside))), nil
}

// InCopy returns where a path of the checkout lies in a copy of it, or "" for one that is elsewhere or is not copied.
func (o *Origin) InCopy(tree, absolute string) string {
	inside, ok := below(resolve(o.Root), resolve(absolute))
	for dir := inside; ok && dir != "."; dir = path.Dir(dir) {
		ok = !o.LeavesOut(dir)
	}
	if !ok {
		return ""
	}
	return filepath.Join(tree, inside)
}

// ReadInside reads a file under root. It refuses a link that leads out of root: in a pull request that is a stranger's.
func ReadInside(root, name string) ([]byte, error) {
	inside, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	return inside.ReadFile(name)
}

// CreateInside writes a new file under root, with the folders above it. It fails with fs.ErrExist if the name is taken.
func CreateInside(root, name, text string) error {
	inside, err := os.OpenRoot(root)
	if err != nil {
		return err
	}
	defer inside.Close()
	if err := inside.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	file, err := inside.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
