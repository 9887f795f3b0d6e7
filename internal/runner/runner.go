// Package runner talks to GitHub's runner: inputs, outputs, annotations, the job summary and masks.
package runner

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
)

// SummaryBytes is the most that a step's summary may hold. The runner drops one above 1 MiB whole,
// and masking secrets can make it grow.
const SummaryBytes = 1_000_000

var (
	messageEscapes  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	propertyEscapes = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// Input returns one of the step's inputs. The runner keeps a name's hyphens;
// a composite action has underscores for them, as not every shell passes a hyphen on.
func Input(name string) string {
	variable := "INPUT_" + strings.ToUpper(name)
	return strings.TrimSpace(cmp.Or(os.Getenv(variable), os.Getenv(strings.ReplaceAll(variable, "-", "_"))))
}

// Property is a named value of a command.
type Property struct{ Name, Value string }

// Command writes a workflow command, such as an annotation. No text can break out of it.
func Command(log io.Writer, name, message string, properties ...Property) error {
	written := make([]string, len(properties))
	for i, p := range properties {
		written[i] = p.Name + "=" + propertyEscapes.Replace(p.Value)
	}
	_, err := fmt.Fprintf(log, "::%s::%s\n", strings.TrimSpace(name+" "+strings.Join(written, ",")), messageEscapes.Replace(message))
	return err
}

// Mask hides a secret in the rest of the job's log.
func Mask(log io.Writer, secret string) error {
	if secret == "" {
		return nil
	}
	return Command(log, "add-mask", secret)
}

// SetOutputs sets the step's outputs.
func SetOutputs(outputs map[string]string) error {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		if value := outputs[name]; strings.ContainsAny(value, "\r\n") {
			delimiter := rand.Text()
			fmt.Fprintf(&text, "%s<<%s\n%s\n%s\n", name, delimiter, value, delimiter)
		} else {
			fmt.Fprintf(&text, "%s=%s\n", name, value)
		}
	}
	return appendTo("GITHUB_OUTPUT", text.String())
}

// AddSummary adds Markdown to the job summary.
func AddSummary(markdown string) error { return appendTo("GITHUB_STEP_SUMMARY", markdown) }

func appendTo(variable, text string) error {
	path := os.Getenv(variable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return fmt.Errorf("cannot write to %s: %w", variable, err)
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
