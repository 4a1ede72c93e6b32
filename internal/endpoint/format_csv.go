package endpoint

import (
	"strconv"
	"strings"

	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/internal/format/csv"
	"github.com/reprise/reprise/internal/format/spelling"
	"github.com/reprise/reprise/internal/function"
	"github.com/reprise/reprise/vector"
)

func (o *options) csv() csv.Options {
	settings := csv.Options{NoHeader: !o.flag("header", true)}
	settings.Delimiter, _ = o.get("delimiter")
	settings.NullText, _ = o.get("null_text")
	o.means("header", strconv.FormatBool(!settings.NoHeader))
	o.means("delimiter", settings.Delimiter)
	o.means("null_text", settings.NullText)
	return settings
}

// csvReading adds the options that only reading has.
func (o *options) csvReading() csv.Options {
	settings := o.csv()
	settings.Strictness = o.strictness()
	settings.DateOrder = spelling.Order(o.meant("date_order", o.choice("date_order", "dmy", "mdy", "ymd")))
	if mark := o.meant("decimal", o.choice("decimal", ".", ",")); mark != "" {
		settings.Decimal = spelling.Mark(mark[0])
	}
	settings.TimestampFormat, settings.DateFormat = o.timeFormat("timestamp_format"), o.timeFormat("date_format")
	if missing, present := o.get("missing"); present {
		o.means("missing", missing)
		for word := range strings.SplitSeq(missing, ",") {
			settings.Missing = append(settings.Missing, strings.TrimSpace(word))
		}
	}
	return settings
}

// meant records a setting unless it is empty, and returns it.
func (o *options) meant(key, value string) string {
	if value != "" {
		o.means(key, value)
	}
	return value
}

func (o *options) timeFormat(key string) string {
	value, present := o.get(key)
	if _, err := function.NewTimeReader(value); present && (err != nil || !strings.Contains(value, "%")) {
		_ = o.invalid(key, "is not a format of strptime").
			WithHint("write it like '%%d/%%m/%%Y %%H:%%M'\nfor an epoch number, declare it as BIGINT and add a column such as ts AS epoch_ms(x)")
	}
	return o.meant(key, value)
}

func readCSV(o *options, columns []vector.Field) reading {
	settings := o.csvReading()
	input, err := csv.NewInput(columns, settings)
	o.placeError(err)
	return reading{input: input, hasHeader: !settings.NoHeader}
}

func writeCSV(o *options) func([]vector.Field) (format.Output, error) {
	settings := o.csv()
	return func(columns []vector.Field) (format.Output, error) { return csv.NewOutput(columns, settings) }
}
