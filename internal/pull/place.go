package pull

import (
	"context"
	"fmt"
	"slices"

	"github.com/kalku/action/internal/diffscope"
	"github.com/kalku/action/internal/git"
	"github.com/kalku/action/internal/report"
)

// placeInHead gives each finding, and each unmeasured line, its place in the commit head, which reviewers see. When a merge with the base
// was measured instead, the base may have moved the finding's line or renamed its file.
func placeInHead(ctx context.Context, repo *git.Repo, r *report.Report, head string, merged bool) error {
	if len(r.Wekufe)+len(r.Unmeasured) == 0 {
		return nil
	}
	var files []string
	for i := range r.Wekufe {
		files = append(files, r.Wekufe[i].File)
		if test := r.Wekufe[i].WasKilledBy; test != nil {
			files = append(files, test.File)
		}
	}
	for _, u := range r.Unmeasured {
		files = append(files, u.File)
	}
	counterparts, err := diffscope.Counterparts(ctx, repo, head, slices.Compact(slices.Sorted(slices.Values(files))))
	if err != nil {
		return fmt.Errorf("cannot find the findings' lines in %.12s: %w", head, err)
	}
	for i := range r.Wekufe {
		w := &r.Wekufe[i]
		if test := w.WasKilledBy; test != nil {
			if inHead, differs := counterparts[test.File]; differs {
				test.File = inHead.Path
				test.Line, _ = inHead.Line(test.Line)
			}
		}
		inHead, differs := counterparts[w.File]
		switch {
		case differs:
			w.HeadSpan = new(spanIn(inHead, w.Span))
			if inHead.Path != w.File {
				w.HeadFile = inHead.Path
			}
		case merged:
			w.HeadSpan = new(w.Span)
		}
	}
	for i, u := range r.Unmeasured {
		if inHead, differs := counterparts[u.File]; differs {
			r.Unmeasured[i].File, r.Unmeasured[i].Lines = inHead.Path, linesIn(inHead, u.Lines)
		}
	}
	return nil
}

func linesIn(head diffscope.Counterpart, ranges [][2]int) [][2]int {
	moved := slices.Clone(ranges)
	for i, lines := range ranges {
		moved[i][0], _ = head.Line(lines[0])
		moved[i][1], _ = head.Line(lines[1])
	}
	return moved
}

// spanIn widens an end of the span to the whole line where the head does not have that line as it is.
func spanIn(head diffscope.Counterpart, span report.Span) report.Span {
	const wholeLine = 1 << 30
	first, same := head.Line(span.Start.Line)
	if !same {
		span.Start.Col = 1
	}
	last, same := head.Line(span.LastLine())
	if span.LastLine() < span.End.Line {
		last++
	} else if !same {
		span.End.Col = wholeLine
	}
	return report.Span{Start: positionIn(head, first, span.Start.Col), End: positionIn(head, last, span.End.Col)}
}

func positionIn(head diffscope.Counterpart, line, col int) report.Position {
	text, offset := head.Text(line)
	position := report.Position{Line: line, Col: 1, Byte: offset + len(text)}
	for i := range text {
		if position.Col == col {
			position.Byte = offset + i
			break
		}
		position.Col++
	}
	return position
}
