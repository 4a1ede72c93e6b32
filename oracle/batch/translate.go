package batch

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file turns a pipeline into DuckDB's SQL by editing its text. It uses
// none of Reprise's parser or binder, so it cannot share their mistakes.

// A statement is one CREATE. The body is a list of columns, or a query.
type statement struct {
	text, kind, name, body string
	options                map[string]string
}

var (
	quoted       = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*`)
	statementTop = regexp.MustCompile("(?is)^CREATE\\s+(SOURCE|LOOKUP|VIEW|SINK)\\s+[`\"]?(\\w+)[`\"]?\\s*(.*)$")
)

// masked returns text of the same length, with what is quoted blanked out.
func masked(text string) string {
	return quoted.ReplaceAllStringFunc(text, func(s string) string { return strings.Repeat("_", len(s)) })
}

// split cuts text at each separator that is outside quotes and brackets.
func split(text string, separator byte) (parts []string) {
	depth, start := 0, 0
	for i, c := range []byte(masked(text) + string(separator)) {
		switch {
		case strings.IndexByte("([{", c) >= 0:
			depth++
		case strings.IndexByte(")]}", c) >= 0:
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return slices.DeleteFunc(parts, func(part string) bool { return part == "" })
}

// enclosed returns what the first pair of parentheses holds, and what follows it.
func enclosed(text string) (inside, rest string) {
	mask, depth := masked(text), 0
	for i, c := range []byte(mask) {
		switch c {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return text[strings.IndexByte(mask, '(')+1 : i], strings.TrimSpace(text[i+1:])
			}
		}
	}
	panic("no parentheses in " + text)
}

func parseStatements(sql string) (statements []statement) {
	sql = quoted.ReplaceAllStringFunc(sql, func(s string) string {
		if strings.HasPrefix(s, "--") {
			return ""
		}
		return s
	})
	for _, text := range split(sql, ';') {
		top := statementTop.FindStringSubmatch(text)
		s := statement{text: text, kind: strings.ToUpper(top[1]), name: strings.ToLower(top[2]), options: map[string]string{}}
		rest, options := top[3], ""
		if !s.isQuery() {
			s.body, rest = enclosed(rest)
		}
		if s.kind != "VIEW" {
			options, rest = enclosed(rest)
		}
		if s.isQuery() {
			s.body = rest[len("AS"):]
		}
		for _, option := range split(options, ',') {
			key, value, _ := strings.Cut(option, "=")
			s.options[strings.Trim(key, " '")] = strings.Trim(strings.TrimSpace(value), "'")
		}
		statements = append(statements, s)
	}
	return statements
}

func (s statement) isQuery() bool { return s.kind == "VIEW" || s.kind == "SINK" }

func (s statement) isCSV() bool { return s.options["format"] == "csv" }

// csvOptions spells the options as COPY takes them. So does read_csv, with = for a gap.
func (s statement) csvOptions(gap string) string {
	return fmt.Sprintf("header%[1]s%[2]t, delim%[1]s'%[3]s', nullstr%[1]s'%[4]s'", gap, s.hasHeader(), cmp.Or(s.options["delimiter"], ","), s.options["null_text"])
}

var (
	flinkType     = regexp.MustCompile(`(?i)\b(ARRAY|ROW|MAP)<([^<>]*)>`)
	timePrecision = regexp.MustCompile(`(?i)\bTIMESTAMP\(\d\)`)
	plainTime     = regexp.MustCompile(`(?i)\bTIMESTAMP\b`)
	constraint    = regexp.MustCompile(`(?is)^(WATERMARK FOR|PRIMARY KEY)\b`)
	columnParts   = regexp.MustCompile(`(?is)^(\w+|"[^"]*")\s+(?:AS\s+(.*)|(.*?)(?:\s+PRIMARY KEY|\s+(METADATA)(?:\s+FROM\s+'(\w+)')?)?)$`)
)

func withoutFlinkSpellings(text string) string {
	for flinkType.MatchString(text) {
		text = flinkType.ReplaceAllStringFunc(text, func(whole string) string {
			match := flinkType.FindStringSubmatch(whole)
			return fmt.Sprintf(map[string]string{"ARRAY": "%s[]", "ROW": "STRUCT(%s)", "MAP": "MAP(%s)"}[strings.ToUpper(match[1])], match[2])
		})
	}
	return timePrecision.ReplaceAllString(strings.ReplaceAll(text, "`", `"`), "TIMESTAMP")
}

// inputQuery reads a source's or a lookup's records from one file, and their
// metadata, row for row, from another.
func inputQuery(s statement, recordsPath, placesPath string) string {
	var names, stored, items []string
	places, derived := "", ""
	for _, column := range split(withoutFlinkSpellings(s.body), ',') {
		if constraint.MatchString(column) {
			continue
		}
		parts := columnParts.FindStringSubmatch(column)
		name, computed, declared, key := parts[1], parts[2], parts[3], parts[5]
		names = append(names, name)
		switch {
		case computed != "":
			derived += ", " + computed + " AS " + name
		case parts[4] != "":
			items = append(items, fmt.Sprintf(`places."place_%s"::%s AS %s`, cmp.Or(key, name), declared, name))
			places = fmt.Sprintf(" POSITIONAL JOIN read_csv('%s') places", placesPath)
		default:
			// DuckDB drops the offset of a TIMESTAMP, but applies that of a TIMESTAMPTZ.
			read := plainTime.ReplaceAllString(declared, "TIMESTAMPTZ")
			stored = append(stored, fmt.Sprintf("%s: '%s'", name, read))
			items = append(items, fmt.Sprintf("%s::%s::%s AS %[1]s", name, read, declared))
		}
	}
	reader := fmt.Sprintf("read_json('%s', format = 'newline_delimited', columns = {%s})", recordsPath, strings.Join(stored, ", "))
	if s.isCSV() {
		reader = fmt.Sprintf("read_csv('%s', %s, quote = '\"', escape = '\"', all_varchar = true)", recordsPath, s.csvOptions(" = "))
	}
	return fmt.Sprintf("SELECT %s FROM (SELECT *%s FROM (SELECT %s FROM %s%s))", strings.Join(names, ", "), derived, strings.Join(items, ", "), reader, places)
}

// replaceCalls rewrites each call that a pattern, which ends at its opening
// parenthesis, finds. A rewrite may also take some of the text after the call.
func replaceCalls(text string, call *regexp.Regexp, rewrite func(name, arguments, rest string) (replacement, left string)) string {
	at := call.FindStringIndex(masked(text))
	if at == nil {
		return text
	}
	arguments, rest := enclosed(text[at[0]:])
	replacement, rest := rewrite(strings.ToLower(text[at[0]:at[1]-1]), replaceCalls(arguments, call, rewrite), rest)
	return text[:at[0]] + replacement + " " + replaceCalls(rest, call, rewrite)
}

var (
	tableCall   = regexp.MustCompile(`(?i)\bTABLE\(`)
	summingCall = regexp.MustCompile(`(?i)\b(sum|avg)\(`)
	overClause  = regexp.MustCompile(`(?i)^OVER\s*(\(|\w+)`)
	filterWord  = regexp.MustCompile(`(?i)^FILTER\b`)
)

// batchQuery turns each window into a subquery.
func batchQuery(query string) string {
	query = replaceCalls(withoutFlinkSpellings(query), tableCall, func(_, arguments, rest string) (string, string) {
		return arguments, rest
	})
	return replaceCalls(query, windowCall, batchWindow)
}

// withExactSums hands sums and averages of floating-point numbers to exact_sum,
// because DuckDB's depend on the order of the rows. It leaves other types to DuckDB.
func withExactSums(query string) string {
	return replaceCalls(query, summingCall, func(name, argument, rest string) (string, string) {
		if strings.HasPrefix(argument, "DISTINCT ") {
			return name + "(" + argument + ")", rest
		}
		filter := ""
		if filterWord.MatchString(rest) {
			filter, rest = enclosed(rest)
			filter = " FILTER (" + filter + ")"
		}
		if over := overClause.FindString(rest); strings.HasSuffix(over, "(") {
			over, rest = enclosed(rest)
			filter += " OVER (" + over + ")"
		} else {
			filter, rest = filter+" "+over, rest[len(over):]
		}
		return fmt.Sprintf(`cast_to_type(CASE WHEN typeof(sum(%[2]s)%[3]s) = 'DOUBLE'
			THEN exact_sum(string_agg((%[2]s)::DOUBLE::VARCHAR, ' ')%[3]s, %[4]t)::VARCHAR
			ELSE (%[1]s(%[2]s)%[3]s)::VARCHAR END, %[1]s(%[2]s)%[3]s)`, name, argument, filter, name == "avg"), rest
	})
}
