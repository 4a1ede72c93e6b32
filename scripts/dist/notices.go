package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var noticeName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)([-_][\w-]+)?(\.(txt|md))?$`)

// writeNotices gathers the licence files of Go and of each module that is linked in. A module that has none is an error.
func (t target) writeNotices(path string) error {
	const row = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	packages, err := t.runGo("list", "-deps", "-f", row, command)
	if err != nil {
		return err
	}
	goRoot, err := t.runGo("env", "GOROOT")
	if err != nil {
		return err
	}
	notices := map[string][]byte{}
	for _, line := range append(strings.Split(packages, "\n"), "Go\t"+goRoot+"\t"+goRoot) {
		fields := strings.Split(line, "\t")
		if err := gather(notices, fields[0], fields[1], fields[2]); err != nil {
			return err
		}
	}
	text := []byte("Reprise includes the software below, each part under its own licence.\n")
	for _, title := range slices.Sorted(maps.Keys(notices)) {
		text = fmt.Appendf(text, "\n======== %s\n\n%s\n", title, notices[title])
	}
	return os.WriteFile(path, text, 0o666)
}

// gather looks from a package's folder up to its module's, since a part of a module may have a licence of its own.
func gather(notices map[string][]byte, module, root, folder string) error {
	found := false
	for ; strings.HasPrefix(folder, root); folder = filepath.Dir(folder) {
		entries, err := os.ReadDir(folder)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if entry.IsDir() || !noticeName.MatchString(entry.Name()) {
				continue
			}
			path := filepath.Join(folder, entry.Name())
			if notices[module+": "+path[len(root)+1:]], err = os.ReadFile(path); err != nil {
				return err
			}
			found = true
		}
	}
	if !found {
		return fmt.Errorf("%s has no licence file in %s", module, root)
	}
	return nil
}
