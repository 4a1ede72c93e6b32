package postgres

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reprise/reprise/vector"
)

// isSpeltOtherwise reports whether to_json can give a value of type t in a form
// that our JSON decoder would refuse or misread.
func isSpeltOtherwise(t vector.Type) bool {
	switch t.Kind {
	case vector.Float, vector.Double, vector.Varchar, vector.Blob, vector.Date, vector.Timestamp, vector.TimestampTZ, vector.Interval:
		return true
	}
	return slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return isSpeltOtherwise(f.Type) })
}

// respell turns what to_json gave into JSON that decodes to the same value of type t.
func respell(value []byte, t vector.Type) ([]byte, error) {
	always := t.Kind.IsNested() || t.Kind == vector.Blob || t.Kind == vector.Interval
	if !always && string(value) != "-0" && !bytes.HasSuffix(value, []byte(` BC"`)) {
		return value, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	var decoded any
	if err := decoder.Decode(&decoded); err != nil {
		return nil, err
	}
	return json.Marshal(respellValue(decoded, t))
}

// respellValue leaves a value of the wrong shape for the decoder to report.
func respellValue(value any, t vector.Type) any {
	switch value := value.(type) {
	case string:
		return respellText(value, t.Kind)
	case json.Number:
		if t.Kind == vector.Varchar {
			return value.String() // as a number it would be read through a DOUBLE
		}
		if value == "-0" {
			return json.Number("-0.0") // as an integer it would lose its sign
		}
	case []any:
		for i := 0; i < len(value) && t.Kind == vector.List; i++ {
			value[i] = respellValue(value[i], t.Element())
		}
	case map[string]any:
		for key, member := range value {
			if t.Kind == vector.Map {
				value[key] = respellValue(member, t.Element().Fields[1].Type)
			} else if i := slices.IndexFunc(t.Fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, key) }); i >= 0 {
				value[key] = respellValue(member, t.Fields[i].Type)
			}
		}
	}
	return value
}

func respellText(s string, kind vector.Kind) string {
	switch kind {
	case vector.Blob:
		if digits, isHex := strings.CutPrefix(s, `\x`); isHex {
			var escaped strings.Builder
			for ; len(digits) >= 2; digits = digits[2:] {
				escaped.WriteString(`\x` + digits[:2])
			}
			return escaped.String() + digits
		}
	case vector.Date, vector.Timestamp, vector.TimestampTZ:
		if moment, early := strings.CutSuffix(s, " BC"); early {
			date, clock, _ := strings.Cut(moment, "T")
			return strings.TrimSpace(date + " (BC) " + clock)
		}
	case vector.Interval:
		return strings.ReplaceAll(s, "+", "")
	}
	return s
}
