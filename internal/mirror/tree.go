package mirror

import (
	"maps"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/reprise/reprise/internal/codec"
)

// An Extent is consecutive bytes of a file: the start of an object or, if they are few, the bytes themselves.
type Extent struct {
	Object string
	Length int64
	Data   []byte
	// Whole is how many bytes the object has. Each block of them is a frame.
	Whole int64
}

// Code describes it to a coder.
func (e *Extent) Code(c *codec.Coder) {
	codec.String(c, &e.Object)
	codec.Each(c, &e.Length, &e.Whole)
	codec.String(c, &e.Data)
}

// clean is the dirty mark of a file that has not been written since it was last sent.
const clean = math.MaxInt64

// A node is a file or a folder, as the log has it once all changes so far are in it.
type node struct {
	parent   *node // nil once it has been removed
	name     string
	children map[string]*node // nil for a file
	extents  []Extent
	size     int64
	// stamp is the modification time of a local file that has these bytes.
	stamp int64

	// present says that the local folder has the file, and dirty is the first offset that it may have otherwise.
	present bool
	dirty   int64
	// busy is held while the file is sent or fetched.
	busy sync.Mutex
}

func newRoot() *node { return &node{children: map[string]*node{}} }

// find returns nil if there is no such path, whose names are separated by slashes.
func (n *node) find(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		if n != nil && name != "" {
			n = n.children[name]
		}
	}
	return n
}

// pathFrom returns false if the node is no longer under the root.
func (n *node) pathFrom(root *node) (path string, linked bool) {
	var names []string
	for ; n != root && n != nil; n = n.parent {
		names = append(names, n.name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), n != nil
}

// walk visits all that is under a node, each folder before what it holds.
func (n *node) walk(prefix string, visit func(path string, n *node)) {
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		visit(prefix+name, n.children[name])
		n.children[name].walk(prefix+name+"/", visit)
	}
}

// A change is one edit of the tree.
type change struct {
	kind   changeKind
	path   string
	target string
	// A write replaces all of a file from an offset on.
	from    int64
	extents []Extent
	stamp   int64
}

type changeKind uint8

const (
	makeFolder changeKind = iota
	create
	write
	rename
	remove
)

func (c *change) code(coder *codec.Coder) {
	codec.Int(coder, &c.kind)
	codec.String(coder, &c.path)
	codec.String(coder, &c.target)
	codec.Int(coder, &c.from)
	codec.Slice(coder, &c.extents, (*Extent).Code)
	codec.Int(coder, &c.stamp)
}

// apply makes a change under a root, and returns the objects that are then of no use.
func (n *node) apply(c change) (dead []string) {
	subject := n.find(c.path)
	switch {
	case c.kind == makeFolder:
		n.folder(c.path)
	case c.kind == create:
		return n.link(c.path, &node{dirty: clean})
	case subject == nil:
	case c.kind == write:
		return subject.write(c)
	case c.kind == rename:
		subject.unlink()
		return n.link(c.target, subject)
	case c.kind == remove:
		subject.unlink()
		return subject.objects()
	}
	return nil
}

// folder returns one, which it makes if need be.
func (n *node) folder(path string) *node {
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		if child := n.children[name]; child == nil || child.children == nil {
			n.children[name] = &node{parent: n, name: name, children: map[string]*node{}}
		}
		n = n.children[name]
	}
	return n
}

func (n *node) link(path string, child *node) (dead []string) {
	slash := strings.LastIndexByte(path, '/')
	parent, name := n.folder(path[:slash+1]), path[slash+1:]
	if old := parent.children[name]; old != nil {
		old.unlink()
		dead = old.objects()
	}
	child.parent, child.name, parent.children[name] = parent, name, child
	return dead
}

func (n *node) unlink() {
	delete(n.parent.children, n.name)
	n.parent = nil
}

// objects returns those that a node and all under it use.
func (n *node) objects() []string {
	objects := objectsOf(n.extents)
	for _, child := range n.children {
		objects = append(objects, child.objects()...)
	}
	return objects
}

func objectsOf(extents []Extent) (objects []string) {
	for _, e := range extents {
		if e.Object != "" {
			objects = append(objects, e.Object)
		}
	}
	return objects
}

// write leaves the old list of extents, and their bytes, as they were, since a reader may hold them.
func (n *node) write(c change) (dead []string) {
	var kept []Extent
	n.size, n.stamp = 0, c.stamp
	for i, e := range n.extents {
		if n.size >= c.from {
			dead = objectsOf(n.extents[i:])
			break
		}
		if length := c.from - n.size; length < e.Length {
			e.Length, e.Data = length, slices.Clip(e.Data[:min(length, int64(len(e.Data)))])
		}
		kept, n.size = append(kept, e), n.size+e.Length
	}
	for _, e := range c.extents {
		if n.size += e.Length; e.Object == "" && len(kept) > 0 && kept[len(kept)-1].Object == "" {
			last := &kept[len(kept)-1]
			last.Length, last.Data = last.Length+e.Length, append(last.Data, e.Data...)
		} else {
			e.Data = slices.Clip(e.Data)
			kept = append(kept, e)
		}
	}
	n.extents = kept
	return dead
}

// changes returns those that build all that is under a root.
func (n *node) changes() (all []change) {
	n.walk("", func(path string, n *node) {
		if n.children != nil {
			all = append(all, change{kind: makeFolder, path: path})
		} else {
			all = append(all, change{kind: create, path: path}, change{kind: write, path: path, extents: n.extents, stamp: n.stamp})
		}
	})
	return all
}
