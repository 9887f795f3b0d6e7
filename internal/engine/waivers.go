package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// waivers are the declarations of both files, by the site they name, fingerprint aside.
type waivers struct {
	bySite map[waiver.Key][]*declaration
	all    []*declaration
}

type declaration struct {
	waiver.Waiver
	from string
	// examined says that the sites of its file and spell were listed, and matched that it is one.
	examined, matched bool
}

// readDeclarations reads the files under .kalku.
func (r *run) readDeclarations() (err error) {
	if r.waivers, err = loadWaivers(r.Root); err != nil {
		return err
	}
	r.report.Gate.Ratchet, err = r.recordedScore()
	return err
}

func loadWaivers(root string) (*waivers, error) {
	w := &waivers{bySite: map[waiver.Key][]*declaration{}}
	for _, name := range []string{waiver.EquivalentFile, waiver.AcceptedFile} {
		content, err := readInside(root, name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%w; make it a readable file inside the repository", err)
		}
		parsed, err := waiver.Parse(name, content)
		if err != nil {
			return nil, err
		}
		for _, one := range parsed {
			d := &declaration{Waiver: one, from: name}
			one.Fingerprint = ""
			w.bySite[one.Key] = append(w.bySite[one.Key], d)
			w.all = append(w.all, d)
		}
	}
	return w, nil
}

// readInside refuses a link that leads out of root: in a pull request it is a stranger's.
func readInside(root, name string) ([]byte, error) {
	inside, err := os.OpenRoot(root)
	if err != nil {
		return nil, err
	}
	defer inside.Close()
	return inside.ReadFile(name)
}

// apply marks a wekufe with the declarations that name it.
func (w *waivers) apply(key waiver.Key, wekufe *report.Wekufe) {
	key.Fingerprint = ""
	for _, d := range w.bySite[key] {
		if d.Fingerprint != "" && d.Fingerprint != wekufe.Fingerprint {
			continue
		}
		d.matched = true
		if d.from == waiver.EquivalentFile {
			wekufe.Outcome, wekufe.Why = report.Equivalent, "declared in "+d.from+": "+d.Reason
		} else {
			wekufe.Accepted = d.Reason
		}
	}
}

func (w *waivers) examined(files, spells []string) {
	for _, d := range w.all {
		if has(files, d.File) && slices.Contains(spells, d.Spell) {
			d.examined = true
		}
	}
}

// stale warns of declarations that are known to match nothing. files is all the checkout's, sorted.
func (w *waivers) stale(files []string) []string {
	var warnings []string
	for _, d := range w.all {
		if !d.matched && (d.examined || !has(files, d.File)) {
			warnings = append(warnings, fmt.Sprintf("%s:%d no longer matches anything in %s; remove the line, or paste the finding's new one", d.from, d.Line, d.File))
		}
	}
	return warnings
}

func (r *run) recordedScore() (*float64, error) {
	if !r.Config.Score.Ratchet || r.Scope.Kind != report.ScopeAll {
		return nil, nil
	}
	content, err := readInside(r.Root, waiver.ScoreFile)
	if errors.Is(err, fs.ErrNotExist) {
		r.warn("score.ratchet is on, but %s does not exist; record a score with kalku ratchet", waiver.ScoreFile)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	score, err := waiver.ParseScore(content)
	return &score, err
}
