package engine_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/kalku/action/internal/protocol"
)

// journalVariable names the folder where workers keep their journal, and their counts from one process to the next.
const journalVariable = "TOY_JOURNALS"

const nap = 30 * time.Millisecond

type toyWorker struct {
	*protocol.Conn
	language string
	hello    protocol.Hello
	traits   declaration
	built    protocol.Build
	ballast  []byte
}

func journalPath(name string) string { return filepath.Join(os.Getenv(journalVariable), name) }

// appendTo returns how many lines the file then has.
func appendTo(name, line string) int {
	file, err := os.OpenFile(journalPath(name), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	fmt.Fprintln(file, line)
	content, _ := os.ReadFile(file.Name())
	return strings.Count(string(content), "\n")
}

// next gives the turn of "x|y" that has come.
func next(counter, turns string) word {
	all := strings.Split(turns, "|")
	if len(all) == 1 {
		return wordOf(turns, 0)
	}
	return wordOf(all[min(appendTo(counter, ""), len(all))-1], 0)
}

func serveToy(name string) {
	w := &toyWorker{Conn: protocol.NewConn(os.Stdin, os.Stdout), language: name}
	appendTo("../workers", fmt.Sprint(os.Getpid()))
	for {
		request, err := w.Receive()
		if err != nil || request.Type == protocol.TypeShutdown {
			return
		}
		w.answer(request)
	}
}

// note keeps the other workers apart, since their timing varies.
func (w *toyWorker) note(words ...any) {
	journal := "journal"
	if w.hello.Worker != 1 {
		journal += fmt.Sprint(w.hello.Worker)
	}
	appendTo(journal, strings.TrimSpace(fmt.Sprintln(words...)))
}

func (w *toyWorker) send(kind string, body any) { _ = w.Send(kind, body) }

func decoded[T any](message protocol.Message) (body T) {
	if err := message.Decode(&body); err != nil {
		panic(err)
	}
	return body
}

func (w *toyWorker) answer(request protocol.Message) {
	if request.Type == protocol.TypeHello {
		w.hello = decoded[protocol.Hello](request)
		content, _ := os.ReadFile(filepath.Join(w.hello.Project, w.language+".mod"))
		for _, trait := range strings.Fields(string(content)) {
			w.traits.words = append(w.traits.words, word{text: trait})
		}
	}
	asked := fmt.Sprint(request.Type, w.hello.Worker)
	switch next(asked, w.traits.value(asked)).text {
	case "error":
		w.note("refuses", request.Type)
		appendTo("met", "")
		w.send(protocol.TypeError, protocol.Note{Message: "no " + request.Type + " today"})
		return
	case "hangs":
		appendTo("met", "")
		time.Sleep(time.Hour)
	case "naps":
		time.Sleep(nap)
	case "swells":
		w.ballast = bytes.Repeat([]byte{1}, 64<<20)
	}
	switch request.Type {
	case protocol.TypeHello:
		w.greet()
	case protocol.TypePrepare, protocol.TypeUpdate:
		w.prepare(request.Type, decoded[protocol.Update](request))
	case protocol.TypeSites:
		w.send(protocol.TypeSites, w.sites(decoded[protocol.FindSites](request).Files))
	case protocol.TypeBuild:
		w.built = decoded[protocol.Build](request)
		w.note("build", len(w.built.Sites))
		w.send(protocol.TypeBuilt, nil)
	case protocol.TypeBaseline:
		w.baseline(decoded[protocol.RunBaseline](request).Skip)
	case protocol.TypeCast:
		w.cast(decoded[protocol.Cast](request))
	case protocol.TypePlain:
		w.plain(decoded[protocol.AskPlain](request))
	case protocol.TypeWitness:
		w.witness(decoded[protocol.FindWitness](request))
	case protocol.TypeSuite:
	case protocol.TypeTest:
		test := decoded[protocol.Test](request)
		w.note("is told of", test.ID, test.Status, string(test.Data))
	default:
		_ = os.Chdir(w.hello.Tree)
		w.note(request.Type)
		w.send(request.Type, nil)
	}
}

func (w *toyWorker) greet() {
	h := w.hello
	w.note("start", w.language, "in", h.Project, h.Manifests, map[bool]string{true: "as the lead"}[h.Lead])
	if w.traits.value("tells") != "" {
		files, _ := filepath.Glob("*/*")
		below, _ := filepath.Glob("*/*/*")
		w.note("sees", append(files, below...), "setup", h.SetupRan, "install", h.Install, "memory", h.MemoryLimitMB, "settings", h.Settings)
		w.note("folders", filepath.Base(h.Scratch), filepath.Base(h.Shared), filepath.Base(h.Cache), filepath.Base(os.Getenv("TMPDIR")))
		w.send(protocol.TypeProgress, protocol.Note{Message: "hello from the worker"})
	}
	list := func(trait string) []string {
		return strings.Fields(strings.ReplaceAll(w.traits.value(trait), ",", " "))
	}
	w.send(protocol.TypeReady, protocol.Ready{Version: protocol.Version, Capabilities: list("can"), Spells: list("spells")})
}

func (w *toyWorker) prepare(kind string, update protocol.Update) {
	w.note(kind, update.Files, update.Edited)
	prepared := protocol.Prepared{Toolchain: "toy 1"}
	if w.traits.value("fingerprint") != "none" {
		installed, _ := os.ReadFile(journalPath("../installed"))
		prepared.Fingerprint = "1" + string(installed)
	}
	if w.traits.value("outside") != "" {
		prepared.Outside = []string{journalPath("../installed")}
	}
	w.send(protocol.TypePrepared, prepared)
}

func (w *toyWorker) sites(files []string) (found protocol.Sites) {
	for _, d := range declarationsUnder(w.hello.Project, "."+w.language) {
		if d.kind == "fn" || (d.kind == "test" && w.traits.value("units") != "code") {
			unit := protocol.Unit{File: d.file, Name: d.name.text, Start: d.start, End: d.end}
			d.name.layOver(&unit)
			// A worker may list them in any order.
			found.Units = slices.Insert(found.Units, 0, unit)
		}
		if !slices.Contains(files, d.file) {
			continue
		}
		if d.kind == "skipped" {
			skipped := protocol.Skipped{File: d.file, Reason: d.name.text}
			if len(d.words) == 0 {
				skipped.Start, skipped.End = d.start, d.end+1
			}
			d.name.layOver(&skipped)
			found.Skipped = append(found.Skipped, skipped)
		}
		for _, one := range d.words {
			if spell, label, ok := strings.Cut(one.text, ":"); ok && spell != "kalku" {
				site := protocol.Site{
					File: d.file, Start: one.start, End: one.start + len(one.text), Replacement: "changed", Spell: spell,
					Enclosing: d.name.text, Statement: [2]int{d.start, d.end}, Data: json.RawMessage(`"` + label + `"`),
				}
				one.layOver(&site)
				found.Sites = slices.Insert(found.Sites, 0, site)
			}
		}
	}
	return found
}

func labelOf(site protocol.Site) string { return strings.Trim(string(site.Data), `"`) }

// reach lists what a test or suite names, last first: a worker need not sort.
func (w *toyWorker) reach(d declaration) (t protocol.Test) {
	entered := append(strings.Split(d.value("enters"), ","), d.name.text)
	for _, site := range slices.Backward(w.built.Sites) {
		step := wordOf(d.value(labelOf(site)), 0).text
		if step != "" {
			t.Reached, entered = append(t.Reached, site.Key), append(entered, site.Enclosing)
		}
		switch step {
		case "inert":
			t.Inert = append(t.Inert, site.Key)
		case "changed":
			t.Changed = append(t.Changed, site.Key)
		}
	}
	for i, unit := range w.built.Units {
		if slices.Contains(entered, unit.Name) {
			t.Entered = append(t.Entered, i)
		}
	}
	return t
}

func (w *toyWorker) tests() []declaration {
	return declarationsUnder(w.hello.Project, "_test."+w.language)
}

func (w *toyWorker) baseline(skip []string) {
	w.note("baseline", map[bool]string{true: fmt.Sprint("without ", skip)}[skip != nil])
	w.send(protocol.TypeSuite, protocol.Suite{ID: "main"})
	for _, d := range w.tests() {
		t := w.reach(d)
		if slices.Contains(skip, d.name.text) {
			continue
		}
		if w.traits.value("units") == "code" {
			t.Sources = []string{d.file}
		}
		if d.kind == "suite" {
			suite := protocol.Suite{ID: d.name.text, Reached: t.Reached, Inert: t.Inert, Entered: t.Entered}
			d.name.layOver(&suite)
			w.send(protocol.TypeSuite, suite)
		} else if step := next("baseline"+d.name.text, cmp.Or(d.value("baseline"), "passed")); step.text != "absent" {
			t.ID, t.Suite, t.Status = d.name.text, "main", protocol.Status(step.text)
			d.name.layOver(&t)
			step.layOver(&t)
			w.send(protocol.TypeTest, t)
		}
	}
	w.send(protocol.TypeBaseline, protocol.Baseline{Traced: w.traits.value("traced") != ""})
}

func (w *toyWorker) cast(cast protocol.Cast) {
	label := labelOf(cast.Site)
	if cast.Control {
		label = "control"
	}
	labels := []string{label}
	for _, other := range cast.Others {
		labels = append(labels, labelOf(other))
	}
	label = strings.Join(labels, "+")
	appendTo("journal", fmt.Sprint("  ", label, " ", cast.Tests, map[bool]string{true: " in order"}[cast.InOrder]))
	w.send(protocol.TypeRunning, nil)
	tests, result := w.tests(), protocol.Result{Status: protocol.Passed, Loaded: true}
	if cast.Count {
		result.Runs = make([]uint64, len(labels))
	}
	for _, id := range cast.Tests {
		d := tests[slices.IndexFunc(tests, func(d declaration) bool { return d.name.text == id })]
		turns := "passed"
		for i, one := range labels {
			if turns == "passed" {
				turns = cmp.Or(d.value(one), d.value("~"+one), turns)
			}
			if cast.Count && d.value(one) != "" {
				result.Runs[i]++
			}
		}
		step := next(label+id, cmp.Or(d.value(label), turns))
		if needs := d.value("needs"); needs != "" && !slices.Contains(result.Ran, needs) {
			step.text = "failed"
		}
		if step.text != "aborted" {
			result.Ran = append(result.Ran, id)
		}
		result.Entered = append(result.Entered, w.reach(d).Entered...)
		switch step.text {
		case "passed", "inert", "changed":
		case "meets":
			// Two have got this far, which one worker alone never does.
			appendTo("met", "")
			result.Status = passesOnce(func() bool {
				content, _ := os.ReadFile(journalPath("met"))
				return len(content) > 1
			})
		case "naps":
			time.Sleep(nap)
		case "strays":
			pid, _ := exec.Command("sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!").Output()
			appendTo("strays", string(pid))
		case "alone":
			result.Status = passesOnce(func() bool { return living("strays") == 0 })
		case "wrecks":
			_ = os.RemoveAll(w.hello.Tree)
		case "error":
			w.send(protocol.TypeError, protocol.Note{Message: "the disk is full"})
			return
		default:
			result.Status, result.Test = protocol.Status(step.text), id
		}
		if step.layOver(&result); result.Status != protocol.Passed {
			break
		}
	}
	w.send(protocol.TypeCast, result)
}

func passesOnce(holds func() bool) protocol.Status {
	for range 1000 {
		if holds() {
			return protocol.Passed
		}
		time.Sleep(5 * time.Millisecond)
	}
	return protocol.Looped
}

// living counts the processes that a file among the journals lists.
func living(list string) (count int) {
	content, _ := os.ReadFile(journalPath(list))
	for _, number := range strings.Fields(string(content)) {
		if pid, _ := strconv.Atoi(number); syscall.Kill(pid, 0) == nil {
			count++
		}
	}
	return count
}
