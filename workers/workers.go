// Package workers lists the languages that kalku carries a worker for.
package workers

import (
	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/workers/elixir"
	"github.com/kalku/action/workers/golang"
	"github.com/kalku/action/workers/java"
	"github.com/kalku/action/workers/javascript"
	"github.com/kalku/action/workers/python"
	"github.com/kalku/action/workers/rust"
)

// All is the built-in languages. Adding one is adding a line here.
var All = []language.Language{
	golang.Language,
	python.Language,
	rust.Language,
	java.Language,
	elixir.Language,
	javascript.Language,
}
