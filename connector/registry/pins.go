package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/format"
)

const folderMode = 0o700

// Pins is a folder of what registries have answered. It has a folder for each
// registry and topic, and in it a file for each id that was read and each schema
// that was registered. One process writes to it, through one Pins.
type Pins struct {
	files    disk.FS
	path     string
	readOnly bool

	mutex   sync.Mutex
	loaded  map[string]pin // by path
	unsaved map[string]bool
}

// OpenPins returns the pins in a folder, which need not exist. If readOnly, new ones are only remembered.
func OpenPins(files disk.FS, path string, readOnly bool) *Pins {
	return &Pins{files: files, path: path, readOnly: readOnly, loaded: map[string]pin{}, unsaved: map[string]bool{}}
}

// A pin is what is known of one id. It is immutable, and a later one only adds to it.
type pin struct {
	found  bool
	id     uint32
	kind   string // such as AVRO
	schema format.Schema
	// Absences outlast the finding of a schema: a record that was bad stays so for its version.
	absences []absence
}

// An absence says that the registry lacked an id when a partition had reached an
// offset. It says nothing of later records, since the id may yet be given out.
type absence struct {
	partition uint64
	before    int64
}

func (p *pin) code(c *codec.Coder) {
	codec.Bool(c, &p.found)
	codec.Int(c, &p.id)
	codec.String(c, &p.kind)
	codec.String(c, &p.schema.Text)
	codec.Slice(c, &p.schema.References, func(s *format.Schema, c *codec.Coder) {
		codec.String(c, &s.Name)
		codec.String(c, &s.Text)
	})
	codec.Slice(c, &p.absences, func(a *absence, c *codec.Coder) {
		codec.Word(c, &a.partition)
		codec.Int(c, &a.before)
	})
}

// absentBefore returns the offset before which the id is unknown to a partition's records.
func (p pin) absentBefore(partition uint64) int64 {
	for _, a := range p.absences {
		if a.partition == partition {
			return a.before
		}
	}
	return 0
}

func (p pin) withAbsence(a absence) pin {
	a.before = max(a.before, p.absentBefore(a.partition))
	p.absences = append(slices.DeleteFunc(slices.Clone(p.absences), func(old absence) bool { return old.partition == a.partition }), a)
	return p
}

func digest(parts ...string) string {
	return fmt.Sprintf("%x", xxh3.HashString128(fmt.Sprintf("%q", parts)).Bytes())
}

// folder returns where a topic's pins are. Its name shows neither the address nor the topic.
func (r *Registry) folder(topic string) string {
	return filepath.Join(r.Pins.path, digest(r.address, topic))
}

func (r *Registry) idPath(topic string, id uint32) string {
	return filepath.Join(r.folder(topic), strconv.FormatUint(uint64(id), 10))
}

// get returns a pin, which is empty if there is none.
func (p *Pins) get(path string) (pin, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.load(path)
}

func (p *Pins) load(path string) (pin, error) {
	known, isLoaded := p.loaded[path]
	if isLoaded || p.files == nil {
		return known, nil
	}
	err := disk.Load(p.files, path, known.code)
	if err == nil && !p.readOnly {
		// A process may have been killed before it made the name durable.
		err = disk.SyncFolder(p.files, filepath.Dir(path))
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return pin{}, fmt.Errorf("cannot read a pinned schema: %w", err)
	}
	p.loaded[path] = known
	return known, nil
}

// settle durably changes a pin that has no schema yet, and returns the one that holds.
func (p *Pins) settle(path string, change func(pin) pin) (pin, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	known, err := p.load(path)
	if err != nil || known.found {
		return known, err
	}
	known = change(known)
	return known, p.save(path, known)
}

func (p *Pins) save(path string, known pin) (err error) {
	if p.readOnly {
		p.loaded[path], p.unsaved[path] = known, true
		return nil
	}
	for _, folder := range []string{p.path, filepath.Dir(path)} {
		if err == nil {
			err = disk.MakeFolder(p.files, folder, folderMode)
		}
	}
	if err == nil {
		err = disk.Save(p.files, path, known.code)
	}
	if err != nil {
		return fmt.Errorf("cannot pin a schema: %w", err)
	}
	p.loaded[path] = known
	return nil
}

// ids returns those that have a file in a folder, in order.
func (p *Pins) ids(folder string) (ids []uint32, err error) {
	if p.files == nil {
		return nil, nil
	}
	names, err := p.files.List(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range names {
		if id, err := strconv.ParseUint(name, 10, 32); err == nil {
			ids = append(ids, uint32(id))
		}
	}
	slices.Sort(ids)
	return ids, err
}
