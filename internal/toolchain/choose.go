package toolchain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kalku/action/internal/language"
)

// maxTries is how many versions are tried for a range.
const maxTries = 3

// choose returns the version to measure on, with a warning for each wish that it does not meet.
// It fails if the ranges allow a version that kalku supports, and none can be had.
func choose(ctx context.Context, s store, w wishes, present installation) (chosen installation, warnings []string, err error) {
	runtime := s.runtime
	fits := func(version string) bool { return !tooOld(version, runtime) && w.ruleOut(version) == nil }
	followed, whyNot := "", map[string]string{}
	if i := slices.IndexFunc(w.pins, func(pin language.Pin) bool { return fits(pin.Version) }); i >= 0 {
		var failure error
		if chosen, failure = getPin(ctx, s, w.pins[i], present); failure == nil {
			followed = w.pins[i].Version
		} else {
			whyNot[w.pins[i].Version] = fmt.Sprintf("it could not be installed (%v)", failure)
		}
	}
	if chosen.version == "" || (followed == "" && !fits(chosen.version)) {
		chosen = present
		if !fits(present.version) {
			candidates := slices.DeleteFunc(slices.Concat(runtime.Releases, w.named()), func(version string) bool { return !fits(version) })
			if chosen, err = getAny(ctx, s, slices.Compact(candidates), w, present); err != nil {
				return chosen, nil, err
			}
		}
	}

	measured := fmt.Sprintf("The tests ran on %s %s", runtime.Name, chosen.version)
	for _, pin := range w.pins {
		if pin.Version == followed || inSeries(chosen.version, pin.Version) {
			continue
		}
		why := cmp.Or(whyNot[pin.Version], "another file asks for another version")
		if tooOld(pin.Version, runtime) {
			why = "kalku needs " + runtime.Oldest + " or newer"
		}
		warnings = append(warnings, fmt.Sprintf("%s, not on the %s that %s pins, because %s.", measured, pin.Version, pin.File, why))
	}
	if r := w.ruleOut(chosen.version); r != nil {
		warnings = append(warnings, fmt.Sprintf("%s, though %s asks for %s: kalku knows no version from %s on that all files allow.",
			measured, r.file, r.text, runtime.Oldest))
	}
	for _, unread := range w.unread {
		warnings = append(warnings, fmt.Sprintf("%s, because kalku cannot read the version %s.", measured, unread))
	}
	return chosen, warnings, nil
}

// getPin may return another release of the pin's series, together with the error for the pin itself.
func getPin(ctx context.Context, s store, pin language.Pin, present installation) (installation, error) {
	if inSeries(present.version, pin.Version) {
		return present, nil
	}
	found, err := s.getPinned(ctx, pin)
	if err == nil {
		return found, nil
	}
	if !isNumber(pin.Version) || strings.Count(pin.Version, ".") < 2 {
		return installation{}, err
	}
	pin.Version = pin.Version[:strings.LastIndex(pin.Version, ".")]
	near, _ := getPin(ctx, s, pin, present)
	return near, err
}

// getAny installs the first candidate that can be had. With no candidate, the machine's version is as good as any.
func getAny(ctx context.Context, s store, candidates []string, w wishes, present installation) (installation, error) {
	excluding := w.ruleOut(present.version)
	if len(candidates) == 0 || excluding == nil {
		return present, nil
	}
	var failures []error
	for _, version := range candidates[:min(len(candidates), maxTries)] {
		found, err := s.get(ctx, language.Pin{Version: version})
		if err == nil && w.ruleOut(found.version) == nil {
			return found, nil
		}
		failures = append(failures, fmt.Errorf("%s: %w", version, cmp.Or(err, errors.New("the installer gave "+found.version))))
	}
	const advice = "%s asks for %s %s. This machine has %s, and no other could be installed:\n%w\n" +
		"To use the job's own toolchain, install the dependencies in the workflow and run kalku on the host:\n\n%s\n- uses: kalku/action/host@v1"
	return installation{}, fmt.Errorf(advice, excluding.file, s.runtime.Name, excluding.text, present.version,
		errors.Join(failures...), fmt.Sprintf(s.runtime.HostStep, candidates[0]))
}
