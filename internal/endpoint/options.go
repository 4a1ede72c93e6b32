package endpoint

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/plan"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

// options reads a WITH list. It keeps the first error, and notes which keys
// were asked for, so that any other can be refused. Messages quote a value as
// it is written, and so never show what a variable holds.
type options struct {
	plan.Declaration
	kind    string // source, lookup, sink or effect
	scope   *Scope
	known   []string
	meaning []string // the settings that results depend on
	err     error
	missing error // reported only if no unknown key explains it
}

func (o *options) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// find returns an option as written, or one that stands at the name if it is absent.
func (o *options) find(key string) (plan.Option, bool) {
	if !slices.Contains(o.known, key) {
		o.known = append(o.known, key)
	}
	if i := slices.IndexFunc(o.Options, func(option plan.Option) bool { return option.Key == key }); i >= 0 {
		return o.Options[i], true
	}
	return plan.Option{Key: key, KeySpan: o.Span, ValueSpan: o.Span}, false
}

// get returns an option's value, with its variables filled in.
func (o *options) get(key string) (string, bool) {
	option, present := o.find(key)
	return secret.Variable.ReplaceAllStringFunc(option.Value, func(reference string) string {
		name := secret.Variable.FindStringSubmatch(reference)[1]
		value, set := o.scope.LookupEnv(name)
		if !set {
			o.fail(diag.At(option.ValueSpan, "the environment variable %s is not set", name).WithWay("set it", "export "+name+"=..."))
		}
		return value
	}), present
}

// hide returns what turns the values of the list's variables back into their names.
func (o *options) hide() *strings.Replacer {
	var pairs []string
	for _, option := range o.Options {
		for _, match := range secret.Variable.FindAllStringSubmatch(option.Value, -1) {
			if value, _ := o.scope.LookupEnv(match[1]); value != "" {
				pairs = append(pairs, value, match[0])
			}
		}
	}
	return strings.NewReplacer(pairs...)
}

func (o *options) invalid(key, problem string) *diag.Error {
	option, _ := o.find(key)
	err := diag.At(option.ValueSpan, "%s = %s %s", key, text.Quote(option.Value), problem)
	o.fail(err)
	return err
}

func (o *options) lacks(key, example string) {
	if o.missing == nil {
		o.missing = diag.At(o.Span, "%s %s needs the option %s", o.kind, o.Name, key).WithHint("add %s = %s to its WITH list", key, example)
	}
}

// means records a setting that must not change while a version runs.
func (o *options) means(key, value string) {
	if option, _ := o.find(key); option.Value != value && secret.Variable.MatchString(option.Value) {
		value = fmt.Sprintf("%016x", xxh3.HashString(value))
	}
	o.meaning = append(o.meaning, fmt.Sprintf("%s = %q", key, value))
}

// choice returns one of the choices, in any letter case, or "" if the option is absent.
func (o *options) choice(key string, choices ...string) string {
	value, present := o.get(key)
	if value = strings.ToLower(value); present && !slices.Contains(choices, value) {
		option, _ := o.find(key)
		_ = o.invalid(key, "is not supported for "+strings.Replace("a "+o.kind, "a e", "an e", 1)).Suggest(option.Value, choices)
		return ""
	}
	return value
}

func (o *options) flag(key string, fallback bool) bool {
	if value := o.choice(key, "true", "false"); value != "" {
		return value == "true"
	}
	return fallback
}

func (o *options) count(key string, fallback int64) int64 {
	value, present := o.get(key)
	if !present {
		return fallback
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil || n <= 0 {
		_ = o.invalid(key, "is not a whole number above zero")
		return fallback
	}
	return n
}

// duration returns microseconds. A month counts as 30 days.
func (o *options) duration(key string, fallback int64) int64 {
	value, present := o.get(key)
	if !present {
		return fallback
	}
	micros, ok := ParseDuration(value)
	if !ok {
		_ = o.invalid(key, "is not a length of time from 1 microsecond to 200 years").WithHint("write it like '30 seconds' or '90 days'")
		return fallback
	}
	return micros
}

// ParseDuration reads a length of time such as "90 days".
func ParseDuration(value string) (micros int64, ok bool) {
	const longest = 200 * 366 * vector.Day // below what a time.Duration holds
	period, ok := text.ParseInterval(value)
	_, isBareNumber := text.ParseFloat(value)
	micros, fits := period.Length().Narrow()
	return micros, ok && !isBareNumber && fits && micros > 0 && micros <= longest
}

// OurOption returns what Reprise calls an option that Flink or DuckDB users know.
func OurOption(key string) string {
	return map[string]string{
		"csv.field-delimiter": "delimiter", "delim": "delimiter", "sep": "delimiter", "separator": "delimiter",
		"csv.null-literal": "null_text", "nullstr": "null_text", "value.format": "format",
		"json.ignore-parse-errors": "on_error", "csv.ignore-parse-errors": "on_error", "ignore_errors": "on_error",
		"scan.watermark.idle-timeout": "idle_timeout", "table.exec.source.idle-timeout": "idle_timeout",
		"decimal_separator": "decimal", "timestampformat": "timestamp_format", "dateformat": "date_format", "na_values": "missing", "dayfirst": "date_order",
		"sink.rolling-policy.file-size": "part_rows",
		"properties.bootstrap.servers":  "brokers", "bootstrap.servers": "brokers", "bootstrap_servers": "brokers",
		"properties.group.id": "group", "group.id": "group", "scan.startup.mode": "start", "properties.auto.offset.reset": "start",
		"properties.security.protocol": "tls", "properties.sasl.mechanism": "sasl", "properties.sasl.jaas.config": "password",
		"avro-confluent.url": "registry", "avro-confluent.schema-registry.url": "registry", "schema.registry.url": "registry", "schema_registry": "registry",
		"avro-confluent.basic-auth.user-info": "registry_password", "avro-confluent.bearer-auth.token": "registry_token",
		"avro-confluent.ssl.truststore.location": "registry_ca", "avro-confluent.schema": "schema", "avro.codec": "compression",
		"key.fields": "key", "table-name": "table", "lookup.cache.ttl": "refresh",
	}[key]
}

// finish returns the first problem with the list.
func (o *options) finish() error {
	for _, option := range o.Options {
		if o.err != nil || slices.Contains(o.known, option.Key) {
			continue
		}
		err := diag.At(option.KeySpan, "%s %s has no option %s", o.kind, o.Name, option.Key).Suggest(option.Key, o.known)
		if ours := cmp.Or(OurOption(option.Key), OurOption(strings.TrimPrefix(option.Key, "value."))); slices.Contains(o.known, ours) {
			err = err.WithHint("here it is called %s", ours)
		}
		o.fail(err)
	}
	if o.err != nil {
		return o.err
	}
	return o.missing
}
