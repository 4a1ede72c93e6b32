package crash_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/disk/disktest"
	"github.com/reprise/reprise/internal/engine"
)

// renewed returns a file whose first frame is of the next format.
func renewed(data []byte) []byte {
	const checked = disk.HeaderSize - 4
	data = slices.Clone(data)
	binary.LittleEndian.PutUint16(data[2:], disk.FormatVersion+1)
	binary.LittleEndian.PutUint32(data[checked:], uint32(xxh3.Hash(data[:checked])))
	return data
}

var upgrade = fmt.Sprintf("it has format %d, and this release reads up to format %d: upgrade Reprise", disk.FormatVersion+1, disk.FormatVersion)

// renewAll gives each kind of file in the state folder the next format, in turn. Every command must refuse before it
// writes. Those that only read go by the identity, which a newer release rewrites first.
func (s specimen) renewAll(t *testing.T) {
	t.Helper()
	commands := append(slices.Clone(s.commands), command{"drop", func(ctx context.Context, e estate) (string, error) {
		_, err := engine.Drop(ctx, e.Config, "v3", nil)
		return "", err
	}}, command{"history", func(_ context.Context, e estate) (string, error) {
		_, err := engine.ReadHistory(e.Config)
		return "", err
	}})
	seen := map[string]bool{}
	for name, data := range s.copy().contents(t, engine.DefaultState) {
		if len(data) == 0 || seen[kindOf(name)] && !thorough {
			continue
		}
		seen[kindOf(name)] = true
		e := s.with(t, name, renewed(data))
		for _, c := range commands {
			if slices.Contains([]string{"status", "history", "rejected", "diff", "verify"}, c.name) && filepath.Base(name) != "identity" {
				continue
			}
			if _, err := c.do(t.Context(), e); err == nil || !strings.Contains(err.Error(), name+": "+upgrade) {
				t.Errorf("with a newer %s, %s returned %v", name, c.name, err)
			}
		}
		if writes := e.Files.(*disktest.Disk).Writes(); writes > 0 {
			t.Errorf("with a newer %s, there were %d writes", name, writes)
		}
	}
	// A sink's cursor is outside the folder, and is read only by those who use the sink.
	const cursor = "out/tumbled/.v2.cursor"
	for _, c := range []command{runCommand(2), verifyCommand("")} {
		if _, err := c.do(t.Context(), s.with(t, cursor, renewed(s.copy().contents(t, cursor)[cursor]))); err == nil || !strings.Contains(err.Error(), cursor+": "+upgrade) {
			t.Errorf("with a newer cursor, %s returned %v", c.name, err)
		}
	}
}
