package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// readInstalled decodes a file that .ci/install.d/bot has put in place.
func readInstalled(name string, into any) error {
	content, err := os.ReadFile(filepath.Join(os.Getenv("KALKU_TOOLS"), "octokit", name))
	if err != nil {
		return fmt.Errorf("%w; run the tests with .ci/test, which installs it", err)
	}
	return json.Unmarshal(content, into)
}

var description struct {
	once       sync.Once
	operations map[string]*routers.Route
	err        error
}

func operations(t testing.TB) map[string]*routers.Route {
	description.once.Do(func() { description.operations, description.err = loadOperations() })
	if description.err != nil {
		t.Fatalf("loading GitHub's API description: %v", description.err)
	}
	return description.operations
}

func validate(t testing.TB, id string, r *http.Request) error {
	operation := description.operations[id]
	if operation == nil {
		return nil
	}
	parameters := map[string]string{}
	for _, parameter := range operation.Operation.Parameters {
		parameters[parameter.Value.Name] = r.PathValue(parameter.Value.Name)
	}
	return openapi3filter.ValidateRequest(t.Context(), &openapi3filter.RequestValidationInput{
		Request: r, PathParams: parameters, Route: operation,
		Options: &openapi3filter.Options{SkipSettingDefaults: true},
	})
}

type requestSide struct {
	ID          string          `json:"operationId"`
	Parameters  json.RawMessage `json:"parameters,omitempty"`
	RequestBody json.RawMessage `json:"requestBody,omitempty"`
}

type document struct {
	Version    string                                `json:"openapi"`
	Paths      map[string]map[string]requestSide     `json:"paths"`
	Components map[string]map[string]json.RawMessage `json:"components"`
}

// loadOperations loads the requests of the served operations alone; the whole description takes many seconds.
func loadOperations() (map[string]*routers.Route, error) {
	var whole document
	if err := readInstalled("openapi.json", &whole); err != nil {
		return nil, err
	}
	served := routes(&Server{})
	part := document{whole.Version, map[string]map[string]requestSide{}, map[string]map[string]json.RawMessage{}}
	for path, methods := range whole.Paths {
		for method, operation := range methods {
			if slices.ContainsFunc(served, func(r route) bool { return r.id == operation.ID }) {
				put(part.Paths, path, method, operation)
				part.takeReferenced(&whole, operation.Parameters)
				part.takeReferenced(&whole, operation.RequestBody)
			}
		}
	}
	encoded, err := json.Marshal(part)
	if err != nil {
		return nil, err
	}
	spec, err := openapi3.NewLoader().LoadFromData(encoded)
	if err != nil {
		return nil, err
	}
	found := map[string]*routers.Route{}
	for path, item := range spec.Paths.Map() {
		for method, operation := range item.Operations() {
			found[operation.OperationID] = &routers.Route{
				Spec: spec, Path: path, PathItem: item, Method: strings.ToUpper(method), Operation: operation,
			}
		}
	}
	return found, nil
}

var reference = regexp.MustCompile(`"#/components/([^/"]+)/([^/"]+)"`)

func (d *document) takeReferenced(whole *document, text []byte) {
	for _, match := range reference.FindAllSubmatch(text, -1) {
		kind, name := string(match[1]), string(match[2])
		if d.Components[kind][name] == nil {
			put(d.Components, kind, name, whole.Components[kind][name])
			d.takeReferenced(whole, whole.Components[kind][name])
		}
	}
}

func put[T any](table map[string]map[string]T, row, column string, value T) {
	if table[row] == nil {
		table[row] = map[string]T{}
	}
	table[row][column] = value
}
