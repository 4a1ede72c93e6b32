package manual

import (
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	link      = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	codeSpan  = regexp.MustCompile("``.*?``|`[^`]*`")
	heading   = regexp.MustCompile(`^#+ (.*)`)
	notInSlug = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinks(t *testing.T) {
	t.Parallel()
	changelog, err := parse("CHANGELOG.md", read(t, "CHANGELOG.md"))
	must(t, err)
	must(t, checkLinks(append(manual(t), changelog)))
}

// checkLinks checks that each relative link leads somewhere, and that one leads to each page below docs.
func checkLinks(pages []page) error {
	places := map[string]bool{}
	for _, p := range pages {
		for _, anchor := range p.anchors() {
			places[p.path+"#"+anchor] = true
		}
	}
	var faults []error
	linked := map[string]bool{}
	for _, p := range pages {
		for i, line := range p.prose {
			for _, found := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(line, ""), -1) {
				if strings.Contains(found[1], "://") {
					continue
				}
				file, anchor, hasAnchor := strings.Cut(found[1], "#")
				target := p.path
				if file != "" {
					target = path.Join(path.Dir(p.path), file)
					linked[target] = true
				}
				if _, err := os.Stat(path.Join(root, target)); err != nil || hasAnchor && !places[target+"#"+anchor] {
					faults = append(faults, fmt.Errorf("%s:%d: %s leads nowhere", p.path, i+1, found[1]))
				}
			}
		}
	}
	for _, p := range pages {
		if strings.HasPrefix(p.path, "docs/") && !linked[p.path] {
			faults = append(faults, fmt.Errorf("no page links to %s", p.path))
		}
	}
	return errors.Join(faults...)
}

// anchors are made from the headings, as GitHub makes them.
func (p page) anchors() (anchors []string) {
	seen := map[string]int{}
	for _, line := range p.prose {
		if title := heading.FindStringSubmatch(line); title != nil {
			anchor := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
			if seen[anchor]++; seen[anchor] > 1 {
				anchor = fmt.Sprint(anchor, "-", seen[anchor]-1)
			}
			anchors = append(anchors, anchor)
		}
	}
	return anchors
}
