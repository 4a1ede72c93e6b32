package batch

import (
	"cmp"
	"fmt"
	"strings"
)

// generatedForms has, for each column, expressions of its type that cannot
// fail. In them, @c is any expression like the column c.
var generatedForms = map[string][]string{
	"k": {
		"upper(@k)", "(@k || @k)", "concat(@k, @g)", "left(@k, 1)", "trim(@k)", "@tags[1]", "(@n)::VARCHAR", "'é'", "strftime(ts, '%a')",
		"(@s).k", "(@s).part.tags[-1]", "(@j->>'k')", "json_extract_string(@j, '$.l[1]')", "(@j->'o'->>'$.k')", "json_type(@j, '/n')",
	},
	"g": {
		"(@m)['a']", "(@m)[@k]", "map_values(@m)[1]",
		"(@g % 3)", "(@g // 2)", "length(@k)::INTEGER", "TRY_CAST(@n AS INTEGER)", "TRY_CAST(@k AS INTEGER)", "(@f)::INTEGER", "hour(ts)::INTEGER",
	},
	"n": {
		"(@s).part.n", "(@s)['part']['n']", "cardinality(@m)::BIGINT", "TRY_CAST(@j->>'n' AS BIGINT)", "json_array_length(@j, '$.l')::BIGINT",
		"(@n // 3)", "(@n % 10)", "((@g)::BIGINT * 1000)", "greatest(@n, @g)", "TRY_CAST(@d AS BIGINT)", "epoch_ms(ts)", "len(@tags)",
	},
	"d": {"(-(@d))", "abs(@d)", "(@g)::DECIMAL(18,3)", "least(@d, @d)", "TRY_CAST(@n AS DECIMAL(18,3))"},
	"x": {"(@x + @x)", "(@x * 0.5)", "(@n / 7)", "(@d)::DOUBLE", "abs(@x)", "floor(@x)"},
	"f": {
		"(@k < @k)", "(@k <> '')", "(@k LIKE '%a%')", "(@g IN (0, 1, NULL))", "(@g NOT IN (2, -1))", "(@n >= @g)", "(@d BETWEEN -3 AND @d)", "(@x > 0)", "(@x = @x)",
		"(@n IS NOT NULL)", "(@k IS DISTINCT FROM @k)", "(NOT @f)", "(@f OR @f)", "(@f OR @f)", "(@f AND @f)", "(@f IS NOT FALSE)",
		"((@s).part IS NULL)", "(@s IS DISTINCT FROM @s)", "map_contains(@m, @k)", "json_exists(@j, '$.o')",
	},
	"tags": {"[@k, @k]", "string_split(@k, ' ')", "list_sort(@tags)", "(@s).part.tags", "map_keys(@m)", "json_keys(@j)"},
	"s":    {"{'k': @k, 'part': (@s).part}", "struct_pack(k := (@s).k, part := {'n': @n, 'tags': @tags})"},
	"m":    {"MAP {'a': @g, 'b': @g}", "map([coalesce(@k, 'a')], [@g])"},
	"j":    {"(@j->'o')::VARCHAR", "json_object('k', @k, 'n', @n, 'o', json(@j))::VARCHAR", "to_json(@s)::VARCHAR", "to_json(@m)::VARCHAR"},
}

var generatedColumns = []string{"k", "g", "n", "d", "x", "f", "tags", "s", "m", "j"}

// scalar returns a column that has no parts.
func (g *generator) scalar() string { return pick(g, "k", "g", "n", "d", "x", "f") }

// like returns an expression with the type of a column.
func (g *generator) like(column string) string { return g.expression(column, pick(g, 0, 0, 0, 1, 2)) }

func (g *generator) expression(column string, depth int) string {
	if depth <= 0 {
		return column
	}
	form := pick(g, generatedForms[column]...)
	if g.chance(4) {
		form = strings.ReplaceAll(pick(g, "coalesce(@?, @?)", "(CASE WHEN @f THEN @? ELSE @? END)", "(CASE WHEN @f THEN @? END)"), "?", column)
	}
	pieces := strings.Split(form, "@")
	for i, piece := range pieces[1:] {
		operand := piece[:1]
		if operand == "t" {
			operand = "tags"
		}
		pieces[i+1] = g.expression(operand, depth-1-g.IntN(2)) + piece[len(operand):]
	}
	return strings.Join(pieces, "")
}

func (g *generator) condition() string { return g.expression("f", 1+g.IntN(2)) }

// keys returns up to three columns to group or partition by.
func (g *generator) keys() []string {
	return pick(g, nil, []string{"k"}, []string{"k"}, []string{"g"}, []string{"f"}, []string{"g", "k"}, []string{"f", "g", "d"}, []string{"n"}, []string{"x"}, []string{"s"})
}

func (g *generator) sortKey() string {
	return g.scalar() + pick(g, "", " DESC") + pick(g, "", "", " NULLS FIRST", " NULLS LAST")
}

// tieBreak ends an ORDER BY so that it has no ties. Where input order is that
// of id, only DuckDB needs telling.
func (s stream) tieBreak() string {
	if s.inInputOrder {
		return differing("", ", id")
	}
	return ", id"
}

// filter returns the condition of a FILTER, and the clause, which may be empty.
func (g *generator) filter() (condition, clause string) {
	if !g.chance(4) {
		return "true", ""
	}
	condition = g.condition()
	return condition, " FILTER (WHERE " + condition + ")"
}

// summary returns an aggregate that order cannot affect, and that a changelog
// and any frame allow. Over is empty for a GROUP BY.
func (g *generator) summary(distinct, over string) string {
	_, suffix := g.filter()
	suffix += over
	call := func(name, argument string) string { return name + "(" + distinct + argument + ")" + suffix }
	switch g.IntN(8) {
	case 0:
		return "count(*)" + suffix
	case 1:
		return call("count", g.like(g.scalar()))
	case 2, 3:
		return call(pick(g, "sum", "sum", "avg"), g.like(pick(g, "g", "n", "d")))
	case 4:
		name, argument := pick(g, "sum", "avg"), g.like("x")
		return differing(call(name, argument), fmt.Sprintf("exact_sum(%s, %t)", call("string_agg", "("+argument+" + 0)::VARCHAR, ' '"), name == "avg"))
	case 5:
		return call(pick(g, "bool_and", "bool_or", "count_if"), g.like("f"))
	case 6:
		// A FLOAT drops the digits that depend on DuckDB's order.
		return "(" + call(pick(g, "var_samp", "var_pop", "stddev_samp", "stddev_pop"), pick(g, "g", "n % 1000", "d % 100")) + ")::FLOAT"
	}
	return call(pick(g, "min", "max"), pick(g, "ts", g.like(g.scalar()), g.like(g.scalar())))
}

// aggregate returns any aggregate that a stream allows.
func (g *generator) aggregate(s stream) string {
	distinct, column := g.maybe(3, "DISTINCT "), g.scalar()
	if s.changelog || g.chance(2) {
		return g.summary(distinct, "")
	}
	_, filter := g.filter()
	switch g.IntN(5) {
	case 0:
		return fmt.Sprintf(pick(g, "median(%sk)%s", "median(%sf)%s", "quantile_cont(%sn, [0, 0.5, 1])%s"), distinct, filter)
	case 1:
		return g.interpolated(distinct, filter)
	case 2:
		return fmt.Sprintf("%s(DISTINCT k ORDER BY k%s)%s", pick(g, "list", "string_agg"), g.maybe(2, " DESC"), filter)
	case 3:
		return fmt.Sprintf("%s%s)%s", pick(g, "string_agg(k, '|'", "list(k", "list(n"), g.callOrder(s), filter)
	}
	return g.choice(s, column)
}

// quantileMacros mend DuckDB's interpolation where docs/sql/functions.md says that it differs.
const quantileMacros = `
CREATE MACRO below(sorted, fraction) AS sorted[floor((len(sorted) - 1) * fraction::DOUBLE)::INTEGER + 1];
CREATE MACRO above(sorted, fraction) AS sorted[ceil((len(sorted) - 1) * fraction::DOUBLE)::INTEGER + 1];
CREATE MACRO between_doubles(answer, low, high) AS CASE WHEN low::DOUBLE = high::DOUBLE THEN low ELSE answer END;
CREATE MACRO between_decimals(answer, low, high) AS least(greatest(answer, low), high);
CREATE MACRO between_times(answer, low, high) AS low + to_microseconds((epoch_us(high) - epoch_us(low) + 1) // 2)`

// interpolated returns a continuous quantile.
func (g *generator) interpolated(distinct, filter string) string {
	column, fraction := pick(g, "g", "n", "d", "x", "ts"), pick(g, "0", "0.25", "0.9", "1")
	call := fmt.Sprintf("quantile_cont(%s%s, %s)%s", distinct, column, fraction, filter)
	if column == "ts" || g.chance(2) {
		call, fraction = fmt.Sprintf("median(%s%s)%s", distinct, column, filter), "0.5"
	}
	values := fmt.Sprintf("list_sort(list_filter(list(%s%s)%s, lambda v: v IS NOT NULL))", distinct, column, filter)
	return differing(call, fmt.Sprintf("between_%s(%s, below(%s, %s), above(%[3]s, %[4]s))",
		cmp.Or(map[string]string{"d": "decimals", "ts": "times"}[column], "doubles"), call, values, fraction))
}

// callOrder returns an ORDER BY with no ties, for the inside of a call.
func (g *generator) callOrder(s stream) string {
	if s.inInputOrder && g.chance(2) {
		return differing("", " ORDER BY id")
	}
	return " ORDER BY " + pick(g, "ts", g.sortKey()) + s.tieBreak()
}

// choice returns an aggregate that picks one value, and so keeps its column's type.
func (g *generator) choice(s stream, column string) string {
	condition, filter := g.filter()
	switch kind := g.IntN(9); {
	case s.changelog || kind > 3:
		return fmt.Sprintf("%s(%s)%s", pick(g, "min", "max"), column, filter)
	case kind == 0:
		return fmt.Sprintf("quantile_disc(%s, %s)%s", column, pick(g, "0", "0.3", "0.5", "1"), filter)
	case kind == 1:
		// DuckDB's mode gives the first of those that tie.
		return differing(fmt.Sprintf("mode(%s)%s", column, filter), fmt.Sprintf("list_mode(list_sort(list(%s)%s))", column, filter))
	case kind == 2:
		name, rank := pick(g, "arg_min", "arg_max"), "id"
		if s.inInputOrder {
			rank = g.scalar()
		}
		return differing(fmt.Sprintf("%s(%s, %s)%s", name, column, rank, filter),
			fmt.Sprintf("first(%s ORDER BY %s %s, id) FILTER (WHERE %s AND %[1]s IS NOT NULL AND %[2]s IS NOT NULL)",
				column, rank, map[string]string{"arg_max": "DESC"}[name], condition))
	}
	return fmt.Sprintf("%s(%s%s)%s", pick(g, "first", "last", "any_value"), column, g.callOrder(s), filter)
}

// analytic returns a function over a partition, which is in order of time
// unless it lies within one window.
func (g *generator) analytic(s stream, partition string, inWindow bool) string {
	order := "ts" + g.maybe(4, ", "+g.sortKey())
	ends := []string{"CURRENT ROW", "CURRENT ROW", "1 PRECEDING"}
	if inWindow {
		order, ends = pick(g, "ts", "ts DESC", g.sortKey()), append(ends, "2 FOLLOWING", "UNBOUNDED FOLLOWING")
	}
	over := func(order, frame string) string {
		return fmt.Sprintf(" OVER (%s ORDER BY %s%s)", partition, order, frame)
	}
	frame := func(unit string, starts, ends []string) string {
		return fmt.Sprintf(" %s BETWEEN %s PRECEDING AND %s", unit, pick(g, starts...), pick(g, ends...))
	}
	total, starts := order+s.tieBreak(), []string{"1", "2", "5", "UNBOUNDED"}
	switch column := g.scalar(); g.IntN(10) {
	case 0:
		return pick(g, "row_number()"+over(total, ""), "rank()"+over(order, ""), "dense_rank()"+over(order, ""))
	case 1:
		name := "lag"
		if inWindow {
			name = pick(g, "lag", "lead")
		}
		return fmt.Sprintf("%s(%s%s)", name, column, pick(g, "", ", 0", ", 2", ", 1, "+g.like(column))) + over(total, "")
	case 2:
		return fmt.Sprintf("%s(%s%s)", pick(g, "first_value", "last_value"), column, g.maybe(2, " IGNORE NULLS")) + over(total, frame("ROWS", starts, ends))
	case 3:
		call := pick(g, "list(k)", "string_agg(k, '|')", "median(g)", "count(DISTINCT k)", "sum(DISTINCT n)", "first(k)", "last(d)", "arg_max(k, id)")
		return call + over(total, frame("ROWS", starts[:3], ends[:3]))
	case 4, 5:
		return g.summary("", over(total, frame("ROWS", starts, ends)))
	case 6:
		return g.summary("", over(order, frame("GROUPS", starts, ends)))
	case 7, 8:
		if s.inSessions {
			break
		}
		return g.summary("", over("ts", frame("RANGE", []string{g.ticks(1), g.ticks(4), "UNBOUNDED"}, []string{"CURRENT ROW", g.ticks(1) + " PRECEDING"})))
	}
	if inWindow && g.chance(2) {
		return g.summary(g.maybe(2, "DISTINCT "), " OVER ("+partition+")")
	}
	return g.summary("", over(order, ""))
}
