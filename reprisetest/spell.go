package reprisetest

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise"
	"github.com/reprise/reprise/internal/function/govalue"
	"github.com/reprise/reprise/vector"
)

// spell returns one line of text, which is equal for two Go values only if SQL takes them for the same.
func spell(value any) string {
	switch value := value.(type) {
	case nil:
		return "NULL"
	case time.Time:
		return value.UTC().Format(time.RFC3339Nano)
	case reprise.Decimal, time.Duration:
		return fmt.Sprint(value)
	}
	var parts []string
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Pointer && v.IsNil():
		return "NULL"
	case v.Kind() == reflect.Pointer:
		return spell(v.Elem().Interface())
	case v.Kind() == reflect.String:
		return strconv.Quote(v.String())
	case v.Kind() == reflect.Slice:
		for _, element := range v.Seq2() {
			parts = append(parts, spell(element.Interface()))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.Kind() == reflect.Map:
		for key, element := range v.Seq2() {
			parts = append(parts, spell(key.Interface())+": "+spell(element.Interface()))
		}
		slices.Sort(parts)
	case v.Kind() == reflect.Struct:
		for field, element := range v.Fields() {
			if name := govalue.FieldName(field); name != "" {
				parts = append(parts, name+": "+spell(element.Interface()))
			}
		}
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	default:
		return fmt.Sprint(value)
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// spellRows spells rows from one on, or else an error.
func spellRows(v *vector.Vector, from int, err error) string {
	if err != nil {
		return fmt.Sprintf("the error %q", err)
	}
	rows := make([]any, v.Len()-from)
	for i := range rows {
		rows[i] = govalue.Any(v, from+i)
	}
	return spell(rows)
}

// copyRows returns some rows in memory of their own.
func copyRows(v *vector.Vector, rows []int32) *vector.Vector {
	copied := vector.New(v.Type)
	copied.Take(v, rows)
	copied.Own()
	return copied
}

// longestEvidence is as much as can be read.
const longestEvidence = 300
