package mirror

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/work"
)

// folderMode keeps users' data from others.
const folderMode = 0o700

// Check refuses a store that could not keep two owners apart.
func (f *Folder) Check() error {
	return f.patiently(func(ctx context.Context) error { return blob.CheckConditions(ctx, f.Store) })
}

// Name returns a random name that is the same for all who use the copy.
func (f *Folder) Name() (name string, err error) {
	const key = "name"
	err = f.patiently(func(ctx context.Context) error {
		data, _, err := f.Store.Get(ctx, key)
		if errors.Is(err, fs.ErrNotExist) {
			if _, err = f.Store.Put(ctx, key, blob.Absent, disk.AppendFrame(nil, 0, 1, []byte(strings.ToLower(rand.Text()[:16])))); err == nil || errors.Is(err, blob.ErrConflict) {
				data, _, err = f.Store.Get(ctx, key)
			}
		}
		if err != nil {
			return err
		}
		data, err = disk.ReadFrame(bytes.NewReader(data), 0, nil)
		name = string(data)
		return disk.Unreadable(f.URL+"/"+key, err)
	})
	return name, err
}

// Take shuts out every earlier owner. If the copy is empty, it then gets what the local folder has.
// Otherwise the local folder is made to match it, and the files under the names in whole are fetched.
// Any others are fetched when they are written to. Nothing else may use the folder meanwhile.
func (f *Folder) Take(whole []string) error {
	if err := f.fence(); err != nil {
		return err
	}
	used, base := f.root.objects(), f.base
	f.chores.Go(func() { f.sweep(used, base) })
	var err error
	if f.Empty() {
		err = f.copyLocal()
	} else if err = f.match(); err == nil {
		err = f.fetchAll(whole)
	}
	if err != nil {
		return err
	}
	return f.flush()
}

func (f *Folder) fence() error {
	f.log.Lock()
	defer f.log.Unlock()
	f.writer = rand.Text()
	takeover := record{writer: f.writer, home: f.Home}
	for {
		// It reads nothing between attempts, so that it gains on an owner that writes without a pause.
		number := f.last.Load()
		for won := false; !won; {
			var err error
			number++
			if won, err = f.append(number, takeover.encode(number)); err != nil {
				return err
			}
		}
		// The number may have been free only because its record had been removed.
		if err := f.catchUp(); err != nil {
			return err
		} else if f.last.Load() == number {
			f.epoch.Store(number)
			return nil
		}
	}
}

// sweep removes the objects that earlier owners left unused, and their records before a base.
func (f *Folder) sweep(used []string, base int64) {
	slices.Sort(used)
	var orphans []string
	takeoverBytes := int64(len((&record{writer: f.writer, home: f.Home}).encode(0)))
	for object, err := range f.Store.List(f.lifetime, logPrefix, "") {
		if err != nil || object.Key >= logKey(base) {
			break
		} else if object.Size > takeoverBytes {
			orphans = append(orphans, object.Key)
		}
	}
	for object, err := range f.Store.List(f.lifetime, dataPrefix, "") {
		if err != nil || object.Key >= epochKey(f.Epoch()) {
			break
		}
		if _, found := slices.BinarySearch(used, object.Key); !found {
			orphans = append(orphans, object.Key)
		}
	}
	f.discard(orphans)
}

// copyLocal notes all that the local folder has. One record then makes it durable, whole.
func (f *Folder) copyLocal() error {
	var places []string
	for _, name := range f.Names {
		err := disk.Walk(f.FS, f.localPath(name), func(names []string, _ int64) { places = append(places, path.Join(name, path.Join(names...))) })
		if err != nil {
			return err
		}
	}
	return work.Each(requests, len(places), func(_, i int) error {
		file, err := f.FS.OpenReadWrite(f.localPath(places[i]), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		f.mutex.Lock()
		f.note(change{kind: create, path: places[i]})
		n := f.root.find(places[i])
		n.present, n.dirty = true, 0
		f.mutex.Unlock()
		if err = file.Sync(); err == nil {
			err = f.send(n, file)
		}
		return errors.Join(err, (&writer{File: file, folder: f, node: n}).Close())
	})
}

// match leaves in the local folder the copy's folders, and those of its files that are the same there.
func (f *Folder) match() error {
	for _, name := range f.Names {
		for _, place := range []string{name, name + disk.TemporarySuffix} {
			if err := f.matchPlace(place, f.root.find(place)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Folder) matchPlace(place string, n *node) error {
	local := f.localPath(place)
	info, err := f.FS.Stat(local)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err != nil:
	case n == nil || info.IsDir() != (n.children != nil):
		err = f.FS.RemoveAll(local)
	case !info.IsDir():
		if n.present = f.describe(n).matches(info); !n.present {
			err = f.FS.Remove(local)
		}
	}
	if err != nil || n == nil || n.children == nil {
		return err
	}
	if err := f.FS.MkdirAll(local, folderMode); err != nil {
		return err
	}
	names, err := f.List(local)
	for _, name := range names {
		if err == nil {
			err = f.matchPlace(place+"/"+name, n.children[name])
		}
	}
	return err
}

func (f *Folder) fetchAll(names []string) error {
	var wanted []*node
	f.root.walk("", func(place string, n *node) {
		if top, _, _ := strings.Cut(place, "/"); n.children == nil && slices.Contains(names, top) {
			wanted = append(wanted, n)
		}
	})
	return work.Each(requests/2, len(wanted), func(_, i int) error { return f.fetch(wanted[i]) })
}

// fetch gives the local folder a file, if it lacks it.
func (f *Folder) fetch(n *node) error {
	n.busy.Lock()
	defer n.busy.Unlock()
	f.mutex.Lock()
	place, _ := n.pathFrom(f.root)
	present, extents := n.present, n.extents
	f.mutex.Unlock()
	if present {
		return nil
	}
	file, err := f.FS.Create(f.localPath(place), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	offsets := make([]int64, len(extents)+1)
	for i, e := range extents {
		offsets[i+1] = offsets[i] + e.Length
	}
	err = work.Each(requests/2, len(extents), func(_, i int) (err error) {
		e, data := extents[i], []byte(nil)
		for done := int64(0); err == nil && done < e.Length; done += int64(len(data)) {
			if data = slices.Clone(e.Data); e.Object != "" {
				data, err = f.download(e, done)
			}
			if err == nil {
				_, err = file.WriteAt(data, offsets[i]+done)
			}
		}
		return err
	})
	// Once it has a stamp it is trusted, so a power cut must not hollow it.
	info, statErr := file.Stat()
	if err := errors.Join(err, statErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	f.noteWrite(n, change{from: offsets[len(extents)], stamp: info.ModTime().UnixNano()})
	f.mutex.Lock()
	defer f.mutex.Unlock()
	n.present = true
	return nil
}
