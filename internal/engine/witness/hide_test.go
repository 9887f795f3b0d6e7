package witness

import (
	"strings"
	"testing"

	"github.com/kalku/action/internal/protocol"
)

var env = []string{"DEPLOY_TOKEN=correct horse battery", "REGION=europe-north1", "CI=true", "PIN_SECRET=4711", "GIT_AUTHOR_NAME=plain", "HIDE_SECRETS=true"}

func TestNoVariablesValueAndNoSecretIsShown(t *testing.T) {
	for call, want := range map[string]string{
		`ships_free(5000, true, "a plain sentence")`:            "",
		`f("TestWithALongNameInCamelCase", "snake_case_key_2")`: "",
		`f("2026-01-02T03:04:05Z", token="")`:                   "",
		`place("europe-north1/b", 2)`:                           `place(<hidden>, 2)`,
		`login("correct horsf battery")`:                        `login(<hidden>)`,
		`unlock(4711)`:                                          `<hidden>`,
		`login(user="ann", password="hunter2")`:                 `login(user="ann", password=<hidden>)`,
		`send({'api_key': 'abc', 'to': 'ann'})`:                 `send({'api_key': <hidden>, 'to': 'ann'})`,
		`open("postgres://ann:abc@localhost/shop")`:             `open(<hidden>)`,
		`sign("q8Zr2LmX0vTb7KcW3nYd9HsA")`:                      `sign(<hidden>)`,
		`sign("` + strings.Repeat("0a", 16) + `")`:              `sign(<hidden>)`,
	} {
		shown, hidden := newHider(env).show(protocol.Witness{Call: call, Original: "1", Changed: "2"})
		if hidden != (want != "") || (hidden && shown.Call != want) || (!hidden && shown.Call != call) {
			t.Errorf("%s is shown as %s", call, shown.Call)
		}
	}
}

func TestLongValuesAreCutAroundTheirDifference(t *testing.T) {
	long := strings.Repeat("é ", 400)
	shown, _ := newHider(nil).show(protocol.Witness{Call: long, Original: long + "left" + long, Changed: long + "right" + long})
	for _, part := range []string{shown.Call, shown.Original, shown.Changed} {
		if len([]rune(part)) > maxShown {
			t.Errorf("too long: %s", part)
		}
	}
	if !strings.Contains(shown.Original, "left") || !strings.Contains(shown.Changed, "right") {
		t.Errorf("the difference is lost: %+v", shown)
	}
}

func TestTwoHiddenValuesAreNotShownAsTheSame(t *testing.T) {
	shown, _ := newHider(env).show(protocol.Witness{Original: `"europe-north1"`, Changed: `"europe-north12"`})
	if shown.Original != hiddenValue || shown.Changed != otherValue {
		t.Errorf("%+v", shown)
	}
}

func TestAnOfferedTestStaysInTheRepositoryAndHoldsNoSecret(t *testing.T) {
	for test, want := range map[protocol.OfferedTest]bool{
		{File: "tests/a_test.toy", Text: "europe-north1"}: true,
		{File: "../a_test.toy"}:                           false,
		{File: ".git/hooks/pre-commit"}:                   false,
		{File: "a_test.toy", Text: "horse battery"}:       false,
	} {
		if newHider(env).allows(test) != want {
			t.Errorf("%+v is allowed: %t", test, !want)
		}
	}
}
