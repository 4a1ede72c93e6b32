package engine

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
)

// An inspection is a version as it stood when it was read, with no lock taken.
type inspection struct {
	config     Config
	store      *store.Store
	version    *store.Version
	definition *store.Definition
	plan       *plan.Pipeline
	latest     *store.Step
}

func load(version *store.Version) (*store.Definition, store.History, error) {
	history, err := version.History()
	if err != nil {
		return nil, history, err
	}
	// The definition is written before the first step, so it is read after.
	definition, err := version.Definition()
	if errors.Is(err, store.ErrEmpty) && history.Latest.Number > 0 {
		err = fmt.Errorf("the state folder is damaged: %s has a journal and no definition", versionName(version.Number))
	}
	return definition, history, err
}

func versionName(number int) string { return "v" + strconv.Itoa(number) }

// inspect reads a version by its name, or the live one for "".
func inspect(config Config, name string) (*inspection, error) {
	config, err := config.withDefaults()
	if err != nil {
		return nil, err
	}
	in := &inspection{config: config}
	var history store.History
	if in.store, err = store.Inspect(config.Files, config.State); err == nil {
		if live := versionName(in.store.Live); name != "" && "v"+strings.TrimPrefix(name, "v") != live {
			return nil, diag.New(diag.Invalid, "there is no version %s", name).WithHint("the only one is %s", live)
		}
		in.version = in.store.Version(in.store.Live)
		in.definition, history, err = load(in.version)
	}
	if errors.Is(err, store.ErrEmpty) {
		return nil, diag.New(diag.Failed, "%s: %w", config.State, err).
			WithWay("look in another folder", "add --state DIR").
			WithWay("start a pipeline", config.Command("run", "FILE.sql"))
	} else if err != nil {
		return nil, err
	}
	if err := locate(in.definition, config.State); err != nil {
		return nil, err
	}
	if in.plan, err = planOf(in.definition.Path, in.definition.SQL); err != nil {
		return nil, err
	}
	if in.latest = history.Latest; in.latest.Number == 0 {
		in.latest = store.Start(len(in.plan.Sources), len(in.plan.Sinks))
	}
	return in, nil
}
