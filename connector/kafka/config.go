// Package kafka reads streams from Kafka topics, and publishes results to them
// exactly once.
package kafka

import (
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/registry"
	"github.com/reprise/reprise/internal/format"
	"github.com/reprise/reprise/vector"
)

// A Cluster is how to reach the brokers, and log in.
type Cluster struct {
	Brokers []string
	TLS     bool
	// PEM files. With no CAFile the system's roots are trusted. The other two are
	// for mutual TLS.
	CAFile, CertFile, KeyFile string
	// SASL is "", "plain", "scram-sha-256", "scram-sha-512" or "oauthbearer".
	SASL               string
	Username, Password string
	// OAUTHBEARER takes a fixed Token, or a TokenFile that is read at each login,
	// or a TokenURL from which Username and Password, as client credentials, get one.
	Token, TokenFile, TokenURL, Scope string
}

// A Topic is a topic's name, and what messages and stored state call it.
type Topic struct{ Name, Shown string }

// SourceConfig is what a source reads.
type SourceConfig struct {
	Cluster Cluster
	Topic   Topic
	// Each record's value is one row. One of these decodes it: as a line of JSON,
	// as a message of a known schema, or as one that names its schema.
	Input      format.Input
	Messages   format.MessageInput
	Registered *registry.Input
	// Keyed is nil unless tombstones delete their keys.
	Keyed *Keyed
	// The partitions that a fresh pipeline finds start at their end if StartLatest,
	// or else at StartTime unless that is zero. All others start at their beginning.
	StartLatest bool
	StartTime   time.Time
	// Group is the consumer group that progress is copied to, for lag tools only.
	// It may be empty.
	Group string
	// Archive, which may be nil, is read before the broker. It is given what is
	// fetched from a topic that is compacted, or may retain less than Horizon.
	Archive *Archive
	// Horizon is 0 for whatever the topic keeps, and math.MaxInt64 for forever.
	Horizon time.Duration
	// ReadOnly says that nothing is written to Archive or to Group.
	ReadOnly bool
	// Shared says that others read most of its partitions, so a poll fetches nothing ahead.
	Shared bool
	Health connector.Health
}

// SinkConfig is what a sink writes.
//
// Its batches have the query's columns and then four more: reprise_version
// (INTEGER), reprise_mode, reprise_id (both VARCHAR), and the TIMESTAMP at which
// the row was computed.
type SinkConfig struct {
	Cluster Cluster
	Topic   Topic
	// Columns is the query's columns.
	Columns []vector.Field
	// Values are written by Codec, or else by Lines, or else as JSON. Keys that are
	// not bare text are JSON too, unless there is a Registry for Codec's schemas.
	Codec    format.Codec
	Lines    format.Output
	Registry *registry.Registry
	// Key is the columns that make a record's key. It may be empty.
	Key []int
	// Time is the column of the batches that gives a record its time.
	Time int
	// Like names a topic, which need not exist. If Topic has to be created, it gets
	// the partition count of that one, and the settings that it has of its own.
	Like    string
	Workers int

	// unregistered leaves the Registry alone, and gives every schema the id 0.
	unregistered bool
}
