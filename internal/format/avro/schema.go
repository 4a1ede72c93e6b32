// Package avro reads and writes Avro, as messages and as container files.
// docs/connectors/binary-formats.md states the rules.
//
// A schema is compiled, with the declared columns, into steps that decode each
// value straight into its vector, or pass over it.
package avro

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A kind is an Avro type, or a logical type that changes what a value means.
type kind uint8

const (
	nullKind kind = iota
	booleanKind
	intKind
	longKind
	floatKind
	doubleKind
	bytesKind
	stringKind
	fixedKind
	enumKind
	dateKind
	timeKind
	timestampKind
	localTimestampKind
	decimalKind
	uuidKind // in 16 bytes; one in a string is a string
	durationKind
	arrayKind
	mapKind
	recordKind
	unionKind
)

const (
	uuidBytes     = 16
	durationBytes = 12
	// varies is the size of a type whose values have several.
	varies = -1
	// maxFixedBytes keeps sums of sizes from overflowing. No record is as long.
	maxFixedBytes = 1 << 30
)

// A node is one type of a schema. Those of a recursive schema form a cycle.
type node struct {
	kind kind
	// name is that of a named type, without its namespace, or else the type's own.
	name    string
	aliases []string
	// size is the length of every value, or varies.
	size int
	// perSecond is the unit of a time.
	perSecond        int64
	precision, scale int
	bound            vector.Int128 // of a decimal
	symbols          []string
	fallback         string // an enum's default
	items            *node  // of an array, or a map's values
	fields           []field
	branches         []*node
	// isDecimal says that a record is the scale and the digits of one.
	isDecimal bool
}

type field struct {
	name    string
	aliases []string
	*node
	// standIn is its default, encoded, or nil. One that is absent is in no record, and always has that.
	standIn []byte
	absent  bool
}

// A Schema is a parsed schema. It is immutable.
type Schema struct {
	text   string
	parsed *avro.Schema
	root   *node
}

// Text returns the schema as JSON without spaces.
func (s *Schema) Text() string { return s.text }

// Parse reads a schema, and those that it refers to.
func Parse(schema *format.Schema) (*Schema, error) {
	// Names are the writer's business, and some writers allow more than Avro does.
	anyName := avro.WithLaxNames(func(string) error { return nil })
	var cache avro.SchemaCache
	var parsed *avro.Schema
	var root *avro.SchemaNode
	b := builder{definitions: map[string]*avro.SchemaNode{}, built: map[string]*node{}}
	for _, part := range append(slices.Clip(schema.References), *schema) {
		var err error
		if parsed, err = cache.Parse(part.Text, anyName); err != nil {
			return nil, fmt.Errorf("it is not an Avro schema: %w", err)
		}
		root = parsed.Root()
		b.collect(root)
	}
	var text bytes.Buffer
	if err := json.Compact(&text, []byte(schema.Text)); err != nil {
		return nil, fmt.Errorf("it is not an Avro schema: %w", err)
	}
	s := &Schema{text: text.String(), parsed: parsed, root: b.build(root, "")}
	for _, finish := range b.defaults {
		finish()
	}
	return s, b.err
}

// parseWriter is [Parse] without defaults. Nothing reads a writer's, and many were never checked.
func parseWriter(schema *format.Schema) (*Schema, error) {
	bare := format.Schema{Text: withoutDefaults(schema.Text)}
	for _, reference := range schema.References {
		bare.References = append(bare.References, format.Schema{Text: withoutDefaults(reference.Text)})
	}
	return Parse(&bare)
}

// withoutDefaults leaves what is not JSON as it is, for the parser to refuse.
func withoutDefaults(schema string) string {
	var remove func(any)
	remove = func(value any) {
		switch value := value.(type) {
		case map[string]any:
			delete(value, "default")
			for _, member := range value {
				remove(member)
			}
		case []any:
			for _, element := range value {
				remove(element)
			}
		}
	}
	var tree any
	if json.Unmarshal([]byte(schema), &tree) != nil {
		return schema
	}
	remove(tree)
	bare, _ := json.Marshal(tree) // it came from JSON
	return string(bare)
}

// A builder turns the parser's trees, in which names stand for types, into nodes.
type builder struct {
	definitions map[string]*avro.SchemaNode
	built       map[string]*node
	defaults    []func() // encoded last, when every type is whole
	err         error
}

func isNamed(s *avro.SchemaNode) bool {
	return s.Type == "record" || s.Type == "error" || s.Type == "enum" || s.Type == "fixed"
}

func fullName(name, namespace string) string {
	if namespace == "" || strings.Contains(name, ".") {
		return strings.TrimPrefix(name, ".")
	}
	return namespace + "." + name
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (b *builder) collect(s *avro.SchemaNode) {
	if name := fullName(s.Name, s.Namespace); isNamed(s) && b.definitions[name] == nil {
		b.definitions[name] = s
	}
	switch s.Type {
	case "record", "error":
		for i := range s.Fields {
			b.collect(&s.Fields[i].Type)
		}
	case "union":
		for i := range s.Branches {
			b.collect(&s.Branches[i])
		}
	case "array":
		b.collect(s.Items)
	case "map":
		b.collect(s.Values)
	}
}

func (b *builder) build(s *avro.SchemaNode, namespace string) *node {
	n := &node{name: s.Type, size: varies}
	if isNamed(s) {
		name := fullName(s.Name, s.Namespace)
		if b.built[name] != nil {
			return b.built[name]
		}
		n.name, n.aliases, b.built[name] = shortName(name), s.Aliases, n
		namespace = strings.TrimSuffix(strings.TrimSuffix(name, n.name), ".")
	}
	switch s.Type {
	case "null":
		n.size = 0
	case "boolean":
		n.kind, n.size = booleanKind, 1
	case "int":
		n.kind = intKind
	case "long":
		n.kind = longKind
	case "float":
		n.kind, n.size = floatKind, 4
	case "double":
		n.kind, n.size = doubleKind, 8
	case "bytes":
		n.kind = bytesKind
	case "string":
		n.kind = stringKind
	case "fixed":
		n.kind, n.size = fixedKind, min(s.Size, maxFixedBytes)
	case "enum":
		n.kind, n.symbols, n.fallback = enumKind, s.Symbols, s.EnumDefault
	case "array":
		n.kind, n.items = arrayKind, b.build(s.Items, namespace)
	case "map":
		n.kind, n.items = mapKind, b.build(s.Values, namespace)
	case "union":
		n.kind = unionKind
		for i := range s.Branches {
			n.branches = append(n.branches, b.build(&s.Branches[i], namespace))
		}
	case "record", "error":
		b.buildRecord(n, s, namespace)
	default:
		for _, name := range []string{fullName(s.Type, namespace), s.Type} {
			if definition := b.definitions[name]; definition != nil {
				return b.build(definition, "")
			}
		}
		b.err = fmt.Errorf("it does not define the type %q", s.Type)
	}
	n.interpret(s)
	if name, named := s.Props["connect.name"].(string); named {
		n.interpretConnect(name)
	}
	return n
}

func (b *builder) buildRecord(n *node, s *avro.SchemaNode, namespace string) {
	n.kind, n.fields = recordKind, make([]field, len(s.Fields))
	size := 0
	for i := range s.Fields {
		from, f := &s.Fields[i], &n.fields[i]
		*f = field{name: from.Name, aliases: from.Aliases, node: b.build(&from.Type, namespace)}
		if size == varies || f.size == varies {
			size = varies
		} else {
			size = min(size+f.size, maxFixedBytes)
		}
		if from.HasDefault {
			b.defaults = append(b.defaults, func() { f.standIn = encodeDefault(f.node, from.Default) })
		}
	}
	n.size = size
}

// interpret applies a logical type. One that is unknown, or does not suit its type, is ignored, as Avro says.
func (n *node) interpret(s *avro.SchemaNode) {
	what, unit, _ := strings.Cut(strings.TrimPrefix(s.LogicalType, "local-"), "-")
	perSecond := map[string]int64{"millis": 1e3, "micros": 1e6, "nanos": 1e9}[unit]
	switch logical := s.LogicalType; {
	case logical == "date" && n.kind == intKind:
		n.kind = dateKind
	case logical == "time-millis" && n.kind == intKind, logical == "time-micros" && n.kind == longKind:
		n.kind, n.perSecond = timeKind, perSecond
	case what == "timestamp" && perSecond != 0 && n.kind == longKind:
		if n.kind, n.perSecond = timestampKind, perSecond; strings.HasPrefix(logical, "local-") {
			n.kind = localTimestampKind
		}
	case logical == "decimal" && (n.kind == bytesKind || n.kind == fixedKind) && s.Precision > 0 && s.Scale >= 0 && s.Scale <= s.Precision:
		n.kind, n.precision, n.scale, n.bound = decimalKind, s.Precision, s.Scale, boundOf(s.Precision)
	case logical == "uuid" && n.kind == fixedKind && n.size == uuidBytes:
		n.kind = uuidKind
	case logical == "duration" && n.kind == fixedKind && n.size == durationBytes:
		n.kind = durationKind
	}
}

func (n *node) isNested() bool { return n.kind >= arrayKind }

// values returns a union's branches but for null.
func (n *node) values() (branches []*node) {
	for _, branch := range n.branches {
		if branch.kind != nullKind {
			branches = append(branches, branch)
		}
	}
	return branches
}

// plain returns the one type that a value has if it is not null, or else n.
func (n *node) plain() *node {
	if values := n.values(); len(values) == 1 {
		return values[0]
	}
	return n
}
