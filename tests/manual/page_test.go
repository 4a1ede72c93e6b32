package manual

import (
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// root is the checkout.
const root = "../.."

// A page is one Markdown file.
type page struct {
	path   string // from the root
	blocks []block
	prose  []string // a line for each of the file's, empty within a fence
}

// A block is a fenced example, or a comment that stands for one.
type block struct {
	line     int
	language string
	text     string
	// What the comment before it says, if anything.
	file, exits, until string
}

var (
	fence   = regexp.MustCompile("^[\\s>]*(`{3,}|~{3,})\\s*(.*)$")
	comment = regexp.MustCompile(`^<!-- (\w+): (.+) -->$`)
)

// manual returns README.md, CONTRIBUTING.md and every page below docs.
func manual(t *testing.T) []page {
	t.Helper()
	paths := []string{"README.md", "CONTRIBUTING.md"}
	must(t, fs.WalkDir(os.DirFS(root), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			paths = append(paths, path)
		}
		return err
	}))
	pages := make([]page, len(paths))
	for i, path := range paths {
		var err error
		pages[i], err = parse(path, read(t, path))
		must(t, err)
	}
	return pages
}

func parse(path, text string) (page, error) {
	p := page{path: path}
	var next block
	var closing string // the fence that is open
	for i, line := range strings.Split(text, "\n") {
		prose := ""
		switch mark, said := fence.FindStringSubmatch(line), comment.FindStringSubmatch(line); {
		case closing != "" && mark != nil && mark[1] == closing && mark[2] == "":
			p.blocks, next, closing = append(p.blocks, next), block{}, ""
		case closing != "":
			next.text += line + "\n"
		case mark != nil:
			next.line, next.language, closing = i+1, mark[2], mark[1]
		case next != block{}:
			return p, fmt.Errorf("%s:%d: a fenced block must follow this comment", path, i)
		case said == nil:
			prose = line
		case said[1] == "run":
			p.blocks = append(p.blocks, block{line: i + 1, language: "sh", text: said[2] + "\n"})
		case said[1] == "prints":
			p.blocks = append(p.blocks, block{line: i + 1, language: "text", text: said[2]})
		case said[1] == "file":
			next.file = said[2]
		case said[1] == "exits":
			next.exits = said[2]
		case said[1] == "until":
			next.until = said[2]
		default:
			return p, fmt.Errorf("%s:%d: the comment %q means nothing", path, i+1, said[1])
		}
		p.prose = append(p.prose, prose)
	}
	if closing != "" {
		return p, fmt.Errorf("%s:%d: the fence is never closed", path, next.line)
	}
	return p, nil
}

// holds reports whether a text has an excerpt, in which spaces do not count and "..." stands for anything.
func holds(text, excerpt string) bool {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), "") }
	text = squeeze(text)
	for part := range strings.SplitSeq(excerpt, "...") {
		var found bool
		if _, text, found = strings.Cut(text, squeeze(part)); !found {
			return false
		}
	}
	return strings.Trim(squeeze(excerpt), ".") != ""
}

// read returns a file of the checkout.
func read(t *testing.T, path string) string {
	t.Helper()
	text, err := fs.ReadFile(os.DirFS(root), path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
