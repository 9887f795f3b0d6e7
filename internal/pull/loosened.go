package pull

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/kalku/action/internal/config"
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/report"
	"github.com/kalku/action/internal/waiver"
)

// guardedConfig returns the change's settings, with those that decide the gate taken from the base.
// It lists the settings that the change itself edits, and not those that the base has edited since.
func (p *Pull) guardedConfig(ctx context.Context, dir string) (config.Config, error) {
	head, err := config.Load(p.files.ReadFile, dir, p.languages)
	if err != nil {
		return config.Config{}, err
	}
	base, err := p.configAt(ctx, p.base, dir)
	if err != nil {
		return config.Config{}, err
	}
	start := base
	if p.start != p.base {
		if start, err = p.configAt(ctx, p.start, dir); err != nil {
			return config.Config{}, err
		}
	}
	merged, _ := config.Guard(base, head, p.languages)
	_, p.loosened.Settings = config.Guard(start, head, p.languages)
	return merged, nil
}

// configAt reads the settings of a commit. If they are not valid it returns the defaults, so that a pull request that mends them can pass.
func (p *Pull) configAt(ctx context.Context, commit, dir string) (config.Config, error) {
	var unreadable error
	settings, err := config.Load(func(name string) ([]byte, error) {
		content, err := p.repo.ReadFile(ctx, commit, name)
		if !errors.Is(err, fs.ErrNotExist) {
			unreadable = err
		}
		return content, err
	}, dir, p.languages)
	if err != nil && unreadable == nil {
		p.warnings = append(p.warnings, fmt.Sprintf("the settings of the base %.12s are not valid, so the defaults stand in for them: %v", commit, err))
		return config.Default(), nil
	}
	return settings, err
}

// listWatched names changed files that decide the gate from outside the settings, such as a plugged-in worker's script.
func (p *Pull) listWatched(watched []string) {
	watched = slices.Clone(watched)
	for _, worker := range p.Request.Config.Workers {
		for _, word := range worker.Command {
			watched = append(watched, path.Clean(word))
		}
	}
	slices.Sort(watched)
	for _, name := range slices.Compact(watched) {
		if _, touched := p.before[name]; touched {
			p.loosened.Settings = append(p.loosened.Settings, name+": changed, and it has a say in the gate (in effect)")
		}
	}
}

func (p *Pull) listWaivers(ctx context.Context) error {
	for _, name := range []string{waiver.EquivalentFile, waiver.AcceptedFile} {
		before, after, err := p.versions(ctx, name)
		if err != nil {
			return err
		}
		added, err := waiver.Parse(name, after)
		if err != nil {
			return err
		}
		// A file that did not parse waived nothing.
		earlier, _ := waiver.Parse(name, before)
		known := map[waiver.Key]bool{}
		for _, w := range earlier {
			known[w.Key] = true
		}
		for _, w := range added {
			if !known[w.Key] {
				p.loosened.Waivers = append(p.loosened.Waivers, name+": "+w.String())
			}
		}
	}
	return nil
}

func (p *Pull) listScore(ctx context.Context) error {
	before, after, err := p.versions(ctx, waiver.ScoreFile)
	if err != nil {
		return err
	}
	shown := func(content []byte) string {
		score, err := waiver.ParseScore(content)
		if err != nil {
			return "unset"
		}
		return fmt.Sprint(score)
	}
	if shown(before) != shown(after) {
		p.loosened.Settings = append(p.loosened.Settings, fmt.Sprintf("%s: %s -> %s (in effect)", waiver.ScoreFile, shown(before), shown(after)))
	}
	return nil
}

// listGenerated names the files that were skipped as generated, and are new, renamed or have a mark they lacked.
func (p *Pull) listGenerated(ctx context.Context, r *report.Report) error {
	for _, skipped := range r.Skipped {
		earlier, touched := p.before[skipped.File]
		if !touched || !strings.HasPrefix(skipped.Reason, report.SkipGenerated) {
			continue
		}
		if earlier == skipped.File {
			before, after, err := p.versions(ctx, skipped.File)
			if err != nil {
				return err
			}
			if mark := generatedMark(skipped.File, p.languages); slices.Equal(marks(mark, before), marks(mark, after)) {
				continue
			}
		}
		r.Loosened.Generated = append(r.Loosened.Generated, skipped.File)
	}
	return nil
}

// generatedMark matches any line by which the worker of a file might have judged it to be generated.
func generatedMark(file string, languages []language.Language) *regexp.Regexp {
	for _, l := range languages {
		if l.Source.Generated != nil && slices.Contains(l.Extensions, path.Ext(file)) {
			return l.Source.Generated
		}
	}
	return language.GeneratedMark
}

// marks returns the lines that match, less their digits, so that a generator's version or a date makes no difference.
func marks(mark *regexp.Regexp, content []byte) []string {
	found := mark.FindAllString(string(content), -1)
	for i, line := range found {
		found[i] = strings.Join(strings.FieldsFunc(line, func(r rune) bool { return r == '\r' || ('0' <= r && r <= '9') }), "")
	}
	return found
}

// versions returns a file as the change found it and as it is on disk. One that does not exist is empty.
func (p *Pull) versions(ctx context.Context, name string) (before, after []byte, err error) {
	if before, err = p.repo.ReadFile(ctx, p.start, name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	if after, err = p.files.ReadFile(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, fmt.Errorf("cannot read %s: %w", name, err)
	}
	return before, after, nil
}
