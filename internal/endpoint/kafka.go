package endpoint

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/file"
	"github.com/reprise/reprise/connector/kafka"
	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/text"
	"github.com/reprise/reprise/vector"
)

var topicName = regexp.MustCompile(`^[\w.-]{1,249}$`)

// topic reads the options that sources and sinks share.
func (o *options) topic() (kafka.Cluster, kafka.Topic, Place) {
	var cluster kafka.Cluster
	var topic kafka.Topic
	brokers, _ := o.required("brokers", "'localhost:9092'")
	for broker := range strings.SplitSeq(brokers, ",") {
		cluster.Brokers = append(cluster.Brokers, strings.TrimSpace(broker))
	}
	// The client would take a login for part of a host's name, and look that up.
	if strings.Contains(brokers, "://") || strings.Contains(brokers, "@") {
		_ = o.invalid("brokers", "has a scheme or a login").WithHint("write host:port, separated by commas; tls and sasl say how to connect")
	}
	if topic.Name, topic.Shown = o.required("topic", "'orders'"); topic.Name != "" && !topicName.MatchString(topic.Name) {
		_ = o.invalid("topic", "is not the name of one topic").WithHint("a name has up to 249 letters, digits, dots, dashes and underscores")
	}
	o.security(&cluster)
	return cluster, topic, Place{Shown: "topic " + topic.Shown, Address: brokers + " " + topic.Name, Remote: true, Cluster: &cluster}
}

// localFile returns the path that an option names, or "".
func (o *options) localFile(key string) string {
	if name, _ := o.get(key); name != "" {
		return file.Path{Expanded: name, Folder: filepath.Dir(o.scope.SQLPath)}.Resolved()
	}
	return ""
}

func (o *options) security(c *kafka.Cluster) {
	c.CAFile, c.CertFile, c.KeyFile = o.localFile("tls_ca"), o.localFile("tls_cert"), o.localFile("tls_key")
	hasFiles := cmp.Or(c.CAFile, c.CertFile, c.KeyFile) != ""
	if c.TLS = o.flag("tls", hasFiles); hasFiles && !c.TLS {
		_ = o.invalid("tls", "contradicts tls_ca, tls_cert or tls_key")
	}
	if c.CertFile != "" || c.KeyFile != "" {
		o.required("tls_cert", "'client.pem'")
		o.required("tls_key", "'client-key.pem'")
	}
	c.SASL, c.TokenFile = o.choice("sasl", "plain", "scram-sha-256", "scram-sha-512", "oauthbearer"), o.localFile("token_file")
	c.Username, _ = o.get("username")
	c.Password, _ = o.get("password")
	c.Token, _ = o.get("token")
	c.TokenURL, _ = o.get("token_url")
	c.Scope, _ = o.get("scope")
	switch {
	case c.SASL == "" && cmp.Or(c.Token, c.TokenFile, c.TokenURL) != "":
		o.lacks("sasl", "'oauthbearer'")
	case c.SASL == "" && cmp.Or(c.Username, c.Password) != "":
		o.lacks("sasl", "'scram-sha-512' or 'plain'")
	case c.SASL == "":
	case c.SASL != "oauthbearer" || c.TokenURL != "":
		o.required("username", "'${KAFKA_USER}'")
		o.required("password", "'${KAFKA_PASSWORD}'")
	case c.TokenFile == "":
		o.required("token", "'${KAFKA_TOKEN}' (or token_file, or token_url)")
	}
}

func (s *Source) configureKafka(o *options) {
	var config kafka.SourceConfig
	config.Cluster, config.Topic, s.Place = o.topic()
	s.configureValues(o, &config)
	o.means("topic", config.Topic.Shown)
	o.required("horizon", "'source' (whatever the topic keeps), '90 days' or 'forever'")
	s.metadata = kafka.MetadataTypes()
	start, present := o.get("start")
	micros, isTime := text.ParseTimestamp(start)
	switch config.StartLatest = strings.EqualFold(start, "latest"); {
	case isTime:
		config.StartTime = time.UnixMicro(micros)
	case present && !config.StartLatest && !strings.EqualFold(start, "earliest"):
		_ = o.invalid("start", "is not a place to start").WithHint("write 'earliest', 'latest', or a time such as '2026-03-01 00:00:00'")
	}
	s.Start = strings.ToLower(cmp.Or(start, "earliest"))
	o.means("start", s.Start)
	group, _ := o.get("group")
	pipeline := strings.TrimSuffix(filepath.Base(o.scope.SQLPath), filepath.Ext(o.scope.SQLPath))
	config.Group, config.Input = cmp.Or(group, fmt.Sprintf("reprise.%s.%s", pipeline, s.Name)), s.input
	s.connect = func(with SourceSurroundings) connector.Source {
		config := config
		config.Archive, config.ReadOnly, config.Shared, config.Health = with.Archive, with.ReadOnly, with.Shared, with.health
		if config.Horizon = math.MaxInt64; s.Horizon != correct.NoHorizon {
			config.Horizon = time.Duration(s.Horizon) * time.Microsecond
		}
		if config.Keyed = s.keyed(config.Topic.Name, with); s.registered != nil {
			config.Registered = s.registered(with)
		}
		if with.Follows || o.scope.Rehearsal {
			config.Group = ""
		}
		return kafka.NewSource(config)
	}
}

// suffixed returns the name of a version's own topic or table.
func suffixed(name string, version int) string {
	suffix := "_" + correct.VersionName(version)
	return strings.TrimSuffix(name, suffix) + suffix
}

func (s *Sink) configureKafka(o *options) {
	s.Marks = publish.MarksAndTime
	config := kafka.SinkConfig{Columns: s.Columns, Key: s.Key, Time: len(s.Columns) + int(s.Marks) - 1}
	config.Cluster, config.Topic, s.Place = o.topic()
	s.configureValues(o, &config)
	o.flag("marks", true) // records always have them, as headers
	if times := o.columns("record_time", s.Columns); len(times) > 0 {
		config.Time = times[0]
		if kind := s.Columns[config.Time].Type.Kind; len(times) > 1 || kind != vector.Timestamp && kind != vector.TimestampTZ {
			_ = o.invalid("record_time", "is not one TIMESTAMP or TIMESTAMPTZ column")
		}
	}
	s.connect = func(with SinkSurroundings) connector.Sink {
		config := config
		config.Registry = s.values.open(with.Schemas)
		if config.Workers = with.Workers; with.Beside {
			config.Like, config.Topic = config.Topic.Name, kafka.Topic{Name: suffixed(config.Topic.Name, with.Version.Number), Shown: suffixed(config.Topic.Shown, with.Version.Number)}
		}
		return kafka.NewSink(config)
	}
}
