package engine_test

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/kalku/action/internal/language"
)

// A toy project says outright what its worker finds, so that a test can set up any course of a run in milliseconds.
//
//	fn Allow compare:a literal:b     two sites, labelled a and b
//	test T a=failed b=inert          it reaches both, and ends so when each is cast
//	suite s a=passed                 a runs at the start-up of the tests in suite s
//	skipped generated                a line that is not mutated; with the word whole, its file
//
// "x|y" is x the first time and y from then on. JSON after a name, site or status is laid over the message
// for it. In a test, "~a" is a site that it does not reach, "baseline" and "control" are the runs with no
// wekufe, "a+b" is a cast of both, and "needs" is a test that must have run before it. The manifest holds the worker's own traits.
const toySubcommand = "toy-worker"

func toyLanguage(name string, grouping language.Grouping) language.Language {
	return language.Language{
		Name: name, Extensions: []string{"." + name}, Manifests: []string{name + ".mod"}, Grouping: grouping,
		Disposable: []string{"out", ".junk", "__junk"},
		Settings:   []language.Setting{{Key: "broken", Kind: language.Boolean}},
		Tests:      language.TestSyntax{Files: regexp.MustCompile("_test." + name + "$"), Opening: regexp.MustCompile(`(?m)^test (\w+)`), Beside: name == "toy"},
		Source:     language.Source{SkipAnywhere: map[string][]string{"toy": {"testdata", "vendor"}}[name]},
		Command: func(_ context.Context, launch language.Launch) ([]string, error) {
			if launch.Settings["broken"] == true {
				return nil, errors.New("the toolchain is missing")
			}
			self, err := os.Executable()
			return []string{self, toySubcommand, name}, err
		},
		Doctor: func(_ context.Context, launch language.Launch) []language.Check {
			return []language.Check{{Name: name, Found: launch.Project}}
		},
	}
}

var toys = []language.Language{toyLanguage("toy", language.Outermost), toyLanguage("near", language.Nearest), toyLanguage("joint", language.Together)}

// declaration is a line of a toy file, with the indented lines below it.
type declaration struct {
	file, kind string
	start, end int
	name       word
	words      []word
}

type word struct {
	text, json string
	start      int
}

var (
	declarationText = regexp.MustCompile(`(?m)^(fn|test|suite|skipped) .*(\n[ \t].*)*`)
	wordText        = regexp.MustCompile(`\S+`)
)

func wordOf(text string, start int) word {
	name, _, _ := strings.Cut(text, "{")
	return word{name, text[len(name):], start}
}

func (w word) layOver(message any) {
	if err := json.Unmarshal([]byte(w.json), message); w.json != "" && err != nil {
		panic(err)
	}
}

func declarationsIn(file string) (all []declaration) {
	content, _ := os.ReadFile(file)
	for _, at := range declarationText.FindAllIndex(content, -1) {
		var words []word
		for _, w := range wordText.FindAllIndex(content[at[0]:at[1]], -1) {
			words = append(words, wordOf(string(content[at[0]+w[0]:at[0]+w[1]]), at[0]+w[0]))
		}
		all = append(all, declaration{file, words[0].text, at[0], at[1], words[1], words[2:]})
	}
	return all
}

func declarationsUnder(dir, ending string) (all []declaration) {
	_ = fs.WalkDir(os.DirFS("."), dir, func(file string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(file, ending) {
			all = append(all, declarationsIn(file)...)
		}
		return err
	})
	return all
}

// value is what follows "key=".
func (d declaration) value(key string) string {
	for _, w := range d.words {
		if value, ok := strings.CutPrefix(w.text+w.json, key+"="); ok {
			return value
		}
	}
	return ""
}
