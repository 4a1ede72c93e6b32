package syntax

import (
	"fmt"
	"regexp"
	"strings"
)

// Label returns the name that DuckDB gives to a select item with no alias,
// unless the item is a plain column.
func Label(e Expr) string {
	switch e := e.(type) {
	case *Literal:
		if e.Kind == String {
			return "'" + strings.ReplaceAll(e.Text, "'", "''") + "'"
		}
		return e.Text
	case *Name:
		parts := make([]string, len(e.Parts))
		for i, part := range e.Parts {
			parts[i] = quote(part.Name)
		}
		return strings.Join(parts, ".")
	case *Operation:
		if e.Operator == "list_slice" {
			return fmt.Sprintf("%s[%s:%s]", Label(e.Args[0]), boundLabel(e.Args[1]), boundLabel(e.Args[2]))
		}
		return operationLabel(e.Operator, labels(e.Args))
	case *Call:
		return callLabel(e)
	case *Over:
		return overLabel(e)
	case *Case:
		return caseLabel(e)
	case *Cast:
		label := fmt.Sprintf("CAST(%s AS %s)", Label(e.Value), e.Type.Label)
		if e.Try {
			return "TRY_" + label
		}
		return label
	case *Field:
		return fmt.Sprintf("(%s).%s", Label(e.Value), quote(e.Name.Name))
	case *Struct:
		fields := labels(e.Values)
		for i, name := range e.Names {
			fields[i] = quote(name) + " := " + fields[i]
		}
		return "struct_pack(" + strings.Join(fields, ", ") + ")"
	default:
		return e.At().Text()
	}
}

func boundLabel(bound Expr) string {
	if bound.At().File == nil {
		return ""
	}
	return Label(bound)
}

func labels(exprs []Expr) []string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = Label(e)
	}
	return texts
}

func operationLabel(operator string, args []string) string {
	switch operator {
	case "not":
		return "(NOT " + args[0] + ")"
	case "is null", "is not null":
		return fmt.Sprintf("(%s %s)", args[0], strings.ToUpper(operator))
	case "between":
		return fmt.Sprintf("(%s BETWEEN %s AND %s)", args[0], args[1], args[2])
	case "in":
		return fmt.Sprintf("(%s IN (%s))", args[0], strings.Join(args[1:], ", "))
	case "[]":
		return fmt.Sprintf("%s[%s]", args[0], args[1])
	}
	if len(args) == 1 {
		return fmt.Sprintf("(%s(%s))", operator, args[0])
	}
	return "(" + strings.Join(args, " "+strings.ToUpper(operator)+" ") + ")"
}

func callLabel(call *Call) string {
	name := quote(call.Function)
	if call.Function == "coalesce" {
		name = "COALESCE"
	} else if call.Function == "count" && len(call.Args) == 0 {
		name = "count_star"
	}
	if name += "("; call.Distinct {
		name += "DISTINCT "
	}
	label := name + strings.Join(labels(call.Args), ", ") + orderLabel(call.OrderBy) + ")"
	if call.Filter != nil {
		label += " FILTER (WHERE " + Label(call.Filter) + ")"
	}
	return label
}

func caseLabel(c *Case) string {
	var label strings.Builder
	label.WriteString("CASE ")
	for i, when := range c.Whens {
		fmt.Fprintf(&label, " WHEN (%s) THEN (%s)", Label(when), Label(c.Thens[i]))
	}
	otherwise := "NULL"
	if c.Else != nil {
		otherwise = Label(c.Else)
	}
	return label.String() + " ELSE " + otherwise + " END"
}

var plainName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func quote(name string) string {
	if plainName.MatchString(name) && !quotedInLabels[strings.ToUpper(name)] {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
