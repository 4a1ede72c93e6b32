package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/view"
)

// A folder is a state folder that has been read. Unless it is an owner's, no
// lock is taken, and each version is as it stood when it was first looked at.
type folder struct {
	config Config
	store  *store.Store
	*correct.Book
	schemas *registry.Pins
}

func newLibrary(s *store.Store, config Config) *view.Library {
	return &view.Library{Store: s, Plan: func(d *store.Definition) (*plan.Pipeline, error) {
		if err := locate(d, config.State); err != nil {
			return nil, err
		}
		return planOf(d.Path, d.SQL, config.functions.Pinned(d.Functions)...)
	}}
}

func newFolder(config Config, library *view.Library, catalog *store.Catalog) (*folder, error) {
	book, err := correct.NewBook(library, catalog, correct.Settings{Files: config.Files, Workers: config.Workers, Now: config.Now, Command: config.Command})
	return &folder{config, library.Store, book, registry.OpenPins(config.Files, library.Store.SchemasPath(), !library.Store.Taken())}, err
}

// readFolder reads the catalog of a store in which a pipeline has run.
func readFolder(s *store.Store, config Config) (*folder, error) {
	catalog, err := s.Catalog()
	if err != nil {
		return nil, err
	}
	if catalog == nil {
		if _, _, err := loadFirst(s); err != nil {
			return nil, err
		}
	}
	return newFolder(config, newLibrary(s, config), catalog)
}

// loadFirst returns the first version's definition, or [store.ErrEmpty]. If it has one, it reads its history when asked.
func loadFirst(s *store.Store) (*store.Definition, func() (store.History, error), error) {
	version := s.Version(1)
	history := func() (store.History, error) { return version.History(&store.Step{}) }
	definition, err := version.Definition()
	if !errors.Is(err, store.ErrEmpty) {
		return definition, history, err
	}
	// The definition is written before the first step, so it is read again after.
	if h, err := history(); err != nil {
		return nil, nil, err
	} else if h.Latest.Number == 0 {
		return nil, nil, store.ErrEmpty
	}
	if definition, err = version.Definition(); errors.Is(err, store.ErrEmpty) {
		err = errors.New("the state folder is damaged: v1 has a journal and no definition")
	}
	return definition, history, err
}

// readState is [readFolder] for the state that a config's files have, with no lock.
func readState(config Config) (*folder, error) {
	s, err := store.Inspect(config.Files, config.State)
	if err != nil {
		return nil, err
	}
	return readFolder(s, config)
}

// inspect reads a state folder beside any process that owns it.
func inspect(config Config) (*folder, error) {
	config, err := config.forReading()
	if err != nil {
		return nil, err
	}
	f, err := readState(config)
	if errors.Is(err, store.ErrEmpty) {
		return nil, diag.New(diag.Failed, "%s: %w", config.State, err).
			WithWay("look in another folder", "add --state DIR").
			WithWay("start a pipeline", config.Command("run", "FILE.sql"))
	}
	return f, err
}

var errOvertaken = errors.New("what was being read has just passed the horizon, or been dropped")

// look is [inspect] and a use of the folder. It starts again, a few times, if the owner removes what that was reading.
func look[T any](config Config, use func(*folder) (T, error)) (result T, err error) {
	const tries = 4
	for range tries {
		var f *folder
		if f, err = inspect(config); err != nil {
			break
		}
		result, err = use(f)
		if err = f.blameOwner(err); !errors.Is(err, errOvertaken) {
			break
		}
	}
	return result, err
}

// blameOwner tells what the folder's owner has removed from what is lost. The catalog says first that something is gone.
func (f *folder) blameOwner(err error) error {
	if !store.IsMissing(err) {
		return err
	}
	if now, failure := f.store.Catalog(); failure != nil || now == nil || reflect.DeepEqual(now.Versions, f.Catalog().Versions) {
		return err
	}
	return diag.New(diag.Failed, "%w", errOvertaken).WithWay("go on", "repeat this command")
}

// find returns the number of a version that is kept, by its name, or the live one's for "".
func (f *folder) find(name string) (int, error) {
	catalog := f.Catalog()
	if name == "" {
		return catalog.Live, nil
	}
	number, _ := strconv.Atoi(strings.TrimPrefix(strings.ToLower(name), "v"))
	entry := catalog.Entry(number)
	if entry != nil && entry.Role != store.Dropped {
		return number, nil
	}
	var kept []string
	for _, e := range catalog.Versions {
		if e.Role != store.Dropped {
			kept = append(kept, correct.VersionName(e.Number))
		}
	}
	hint := "there are " + strings.Join(kept, ", ")
	if len(kept) == 1 {
		hint = "the only one is " + kept[0]
	}
	if entry != nil {
		return 0, diag.New(diag.Invalid, "version %s has been dropped", name).WithHint("%s", hint)
	}
	return 0, diag.New(diag.Invalid, "there is no version %s", name).WithHint("%s", hint)
}

// open returns a version by its name, and where it stands.
func (f *folder) open(name string) (*view.Edition, *store.Step, error) {
	number, err := f.find(name)
	if err != nil {
		return nil, nil, err
	}
	e, err := f.Edition(number)
	if err != nil {
		return nil, nil, err
	}
	at, err := f.Standing(number)
	return e, at, err
}

// compileVersion returns a stored version's program. Secrets that were written in
// its SQL are not stored, so they come from the user's files or from other programs.
func (f *folder) compileVersion(number int, donors []*Program) (*Program, error) {
	e, err := f.Edition(number)
	if err != nil {
		return nil, err
	}
	var lenders []lender
	if strings.Contains(e.Definition.SQL, secret.Stars) {
		lenders = append(lenders, lenderAt(e.Definition.Path, f.config.functions.Pinned(e.Definition.Functions)))
		for _, donor := range donors {
			lenders = append(lenders, donor.lender)
		}
		for _, entry := range slices.Backward(f.Catalog().Versions) {
			if other, err := f.Edition(entry.Number); err == nil && entry.Role != store.Dropped {
				lenders = append(lenders, lenderAt(other.Definition.Path, f.config.functions.Pinned(other.Definition.Functions)))
			}
		}
	}
	p, err := compile(e.Definition.Path, e.Definition, f.config, lenders)
	if err != nil {
		return nil, err
	}
	if list := changes(e.Definition, p.definition); len(list) > 0 {
		return nil, diag.New(diag.Refused, "the meaning of %s has changed with its environment variables", correct.VersionName(number)).
			WithHint("%s", strings.Join(list, "\n")).WithWay("go on", "give them the values that they had")
	}
	return p, nil
}

// home returns the version that began an outlet, and the sink's index in it.
func (f *folder) home(o *store.Outlet) (*store.Version, int, error) {
	shape, err := f.Shape(o.Number, o.Sink)
	if err != nil {
		return nil, 0, fmt.Errorf("sink %s: %w", o.Sink, err)
	}
	return f.store.Version(o.Number), shape.Index, nil
}
