package python

import (
	"maps"
	"strings"
	"testing"
)

func TestAMemberIsSeparateUnlessThatCouldLoseAKill(t *testing.T) {
	const uv, settings = "[tool.uv.workspace]\nmembers = ['libs/*']\n", "[tool.pytest.ini_options]\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"uv":                     {want: "libs/a libs/b"},
		"Poetry":                 {map[string]string{"pyproject.toml": "[tool.poetry.dependencies]\nx = '1'\na = {path = './libs/a'}"}, "libs/a"},
		"no workspace":           {map[string]string{"pyproject.toml": ""}, ""},
		"excluded":               {map[string]string{"pyproject.toml": uv + "exclude = ['libs/a']"}, "libs/b"},
		"no settings":            {map[string]string{"libs/a/pyproject.toml": ""}, "libs/b"},
		"tested at the root":     {map[string]string{"tests/test_all.py": "import apple"}, "libs/b"},
		"used by another member": {map[string]string{"libs/b/pear.py": "from apple import core"}, "libs/b"},
		"entry points":           {map[string]string{"libs/a/pyproject.toml": settings + "[project.entry-points.x]\ny = 'apple'"}, "libs/b"},
		"shared fixtures":        {map[string]string{"libs/conftest.py": ""}, ""},
		"shared import path":     {map[string]string{"pytest.ini": "[pytest]\npythonpath = libs/b"}, ""},
	} {
		files := map[string]string{
			"pyproject.toml":        uv,
			"libs/a/pyproject.toml": settings, "libs/a/src/apple/core.py": "", "libs/a/tests/test_core.py": "import apple",
			"libs/b/pyproject.toml": settings, "libs/b/pear.py": "", "libs/b/test_pear.py": "import pear",
		}
		maps.Copy(files, c.files)
		if got := strings.Join(separateMembers(project(files)), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
