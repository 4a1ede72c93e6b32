package endpoint

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/diag"
)

// A Place is where a source, lookup or sink is.
type Place struct {
	Shown   string     // for messages
	Address string     // equal for two that are the same; never shown
	Remote  bool       // it is a topic, a table, or a program's own
	Path    *file.Path // if it is in files
	Custom  string     // the name of its connector, if that is a program's
	Cluster *kafka.Cluster
}

// InS3 reports whether it is files in a bucket.
func (p Place) InS3() bool { return p.Path != nil && p.Path.InS3() }

// OnServer reports whether it is anywhere but on this machine, and so can have an outage.
func (p Place) OnServer() bool { return p.Remote || p.InS3() }

// connector reads the option that decides which others there are.
func (o *options) connector(choices ...string) (string, error) {
	if name := o.customName(); name != "" {
		o.means("connector", name)
		return name, o.err
	}
	if o.kind != "lookup" {
		choices = append(choices, slices.Sorted(maps.Keys(o.scope.Connectors))...)
	}
	name := o.choice("connector", choices...)
	aliases := map[string]string{"filesystem": "file", "print": "stdout", "upsert-kafka": "kafka", "jdbc": "postgres", "postgresql": "postgres", "http": "webhook"}
	if option, present := o.find("connector"); !present {
		o.lacks("connector", "'"+choices[0]+"'")
		return "", o.missing
	} else if ours := aliases[option.Value]; slices.Contains(choices, ours) {
		err := diag.At(option.ValueSpan, "the connector '%s' is called '%s' here", option.Value, ours).WithHint("write connector = '%s'", ours)
		if option.Value == "upsert-kafka" && o.kind == "source" {
			err.Hint += "; a PRIMARY KEY makes each record replace or delete the row of its key"
		}
		return "", err
	} else if unknown, ok := errors.AsType[*diag.Error](o.err); ok && o.kind != "lookup" && !isBuiltIn(strings.ToLower(option.Value)) {
		return "", unknown.WithWay("if a Go program supplies it", "do this from that program")
	}
	o.means("connector", name)
	return name, o.err
}

// required returns an option that must be there and not empty, and how it is written.
func (o *options) required(key, example string) (value, written string) {
	option, _ := o.find(key)
	value, present := o.get(key)
	if !present {
		o.lacks(key, example)
	} else if value == "" {
		_ = o.invalid(key, "is empty")
	}
	return value, option.Value
}

func (o *options) path() Place {
	expanded, written := o.required("path", "'some/path'")
	path := &file.Path{Written: written, Expanded: expanded, Hide: o.hide(), Folder: filepath.Dir(o.scope.SQLPath)}
	if path.InS3() {
		o.reachS3(path)
	} else if strings.Contains(expanded, "://") {
		_ = o.invalid("path", "is a URL").WithHint("give s3://BUCKET/PREFIX, or a path on this machine without a scheme")
	}
	return Place{Shown: written, Address: path.Resolved(), Path: path}
}
