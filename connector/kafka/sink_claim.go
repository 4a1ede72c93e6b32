package kafka

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// claim makes this process the topic's one writer, and sets s.known.
func (s *sink) claim(ctx context.Context, owner string, version int) error {
	client := s.producer.client
	if err := s.checkName(); err != nil {
		return err
	}
	if err := s.mendMarkers(ctx); err != nil {
		return err
	}
	// A process that has been replaced must find that out without fencing.
	if s.known != nil {
		if _, err := s.readUncontested(ctx, math.MaxInt64); err != nil {
			return err
		}
	}
	// The transactional id names the owner, so this cannot disturb another.
	if err := s.producer.identify(ctx); err != nil {
		return err
	}
	// Fencing aborts an open transaction, whose markers can be lost in the same way.
	if err := s.mendMarkers(ctx); err != nil {
		return err
	}
	stored, err := s.readUncontested(ctx, math.MaxInt64)
	if err != nil {
		return err
	}
	// A broker acknowledges a commit before it marks it in the log, so only
	// fencing makes sure that this process's last one can be seen.
	if s.known != nil && s.known.Rows > 0 && (stored == nil || stored.Rows < s.known.Rows) {
		return s.startAgain(diag.New(diag.Refused, "%s has lost the cursor of topic %s", cursorTopic, s.Topic.Shown))
	}
	log, err := describeLog(ctx, client, s.Topic.Name)
	if err != nil {
		return err
	}
	next := cursorRecord{Format: cursorFormat, Owner: owner, Session: s.session, Version: version}
	if err := s.resume(&next, stored, log); err != nil {
		return err
	}
	if log, err = s.prepareTopics(ctx, log); err != nil {
		return err
	}
	next.TopicID = log.shownID()
	// Should the claim fail, the session before it is still no successor.
	s.known = &cursorRecord{Rows: next.Rows}
	if stored != nil && stored.Session != s.session {
		s.predecessor = stored.Session
	}
	noRows := func() (round, error) { return nil, nil }
	if stored != nil && stored.Owner == owner {
		return s.commit(ctx, next, noRows, nil)
	}
	// Fencing does not order two owners, so of two first claims the earlier wins.
	return s.commit(ctx, next, noRows, func(offset int64) error {
		_, err := s.readUncontested(ctx, offset)
		return err
	})
}

func (s *sink) checkName() error {
	if s.Topic.Name == cursorTopic {
		return diag.New(diag.Invalid, "topic %s holds the sinks' cursors; give the sink another topic", cursorTopic)
	}
	return nil
}

// readStored returns the history of the topic's cursor, and the committed one, if any.
func (s *sink) readStored(ctx context.Context, client *kgo.Client) (*cursorHistory, *cursorRecord, error) {
	history, err := readCursor(ctx, client, s.Topic.Name)
	if err != nil {
		return nil, nil, err
	}
	stored := decodeCursor(history.committed)
	if stored != nil && stored.Format != cursorFormat {
		return nil, nil, s.startAgain(diag.New(diag.Refused, "the cursor of topic %s, in %s, is damaged or from a newer Reprise", s.Topic.Shown, cursorTopic))
	}
	return history, stored, nil
}

// readUncontested returns the committed cursor, if any. It fails if this process
// has been replaced, or if another has begun a claim before the given offset.
func (s *sink) readUncontested(ctx context.Context, before int64) (*cursorRecord, error) {
	history, stored, err := s.readStored(ctx, s.producer.client)
	if err != nil {
		return nil, err
	}
	if s.known != nil && stored != nil && !s.expects(stored) {
		return nil, diag.New(diag.Refused, "%w topic %s", connector.ErrTakenOver, s.Topic.Shown).
			WithHint("it was started while this one was running, paused or cut off, usually with a copy of its state folder").
			WithWay("go on", "leave that process running, and do not start this one again")
	}
	for _, record := range history.pending {
		// The last writer's open transaction is no claim: the checks on its cursor decide.
		if c := decodeCursor(record); c != nil && record.Offset < before && !s.expects(c) && (stored == nil || c.Session != stored.Session) {
			return nil, fmt.Errorf("%w by another process that is opening it", errUnsettled)
		}
	}
	return stored, nil
}

// expects reports whether c is from this process, or the one that it is taking over from.
func (s *sink) expects(c *cursorRecord) bool {
	return c.Session == s.session || s.predecessor != "" && c.Session == s.predecessor
}

// resume carries the stored cursor into next, if the topic is as it was left.
// Stored and log are nil where there is no cursor, or no topic.
func (s *sink) resume(next, stored *cursorRecord, log *topicLog) error {
	if stored == nil || log == nil || stored.TopicID != log.shownID() {
		return s.checkFresh(next.Owner, stored, log)
	}
	if stored.Owner != next.Owner {
		return s.foreign("holds output that this state folder did not write").
			WithWay("continue that output", "pass the state folder that wrote it with --state").
			WithWay("or, if that is lost", "run with --adopt")
	}
	if stored.Version != next.Version {
		return s.foreign(fmt.Sprintf("holds the output of v%d, not v%d", stored.Version, next.Version))
	}
	for partition, end := range stored.Ends {
		if partition >= len(log.ends) || log.ends[partition] < end {
			return s.startAgain(diag.New(diag.Refused, "topic %s has lost records: partition %d ends before offset %d, which it had reached",
				s.Topic.Shown, partition, end).WithHint("an unclean leader election or a restored backup does this"))
		}
	}
	next.Rows, next.Proof = stored.Rows, stored.Proof
	return nil
}

// checkFresh decides whether to start from the first row, when no cursor is
// about the topic that now has this name.
func (s *sink) checkFresh(owner string, stale *cursorRecord, log *topicLog) error {
	if stale != nil && stale.Owner == owner && stale.Rows > 0 {
		fate := "deleted"
		if log != nil {
			fate = "deleted and created again"
		}
		return s.startAgain(diag.New(diag.Refused, "topic %s has been %s since %d rows were written to it", s.Topic.Shown, fate, stale.Rows))
	}
	// Records that retention has removed count too: consumers have seen them.
	if log != nil && slices.Max(log.ends) > 0 {
		return s.foreign("has been written to, but has no cursor in " + cursorTopic).
			WithHint("something else wrote its records, or the cursor has been lost")
	}
	return nil
}

func (s *sink) foreign(problem string) *diag.Error {
	return diag.New(diag.Refused, "topic %s %s", s.Topic.Shown, problem).
		WithWay("write anew", "give the sink another topic, or delete this one")
}

func (s *sink) startAgain(refusal *diag.Error) error {
	return refusal.WithWay("write all of the output again", "give the sink another topic").
		WithWay("or, once the topic is deleted or empty", fmt.Sprintf("echo '%s:' | kcat -P -b BROKER -t %s -p 0 -K : -Z", s.Topic.Shown, cursorTopic))
}

// prepareTopics creates the topics that are missing, fits the producer to the
// sink's own, and returns that one's log.
func (s *sink) prepareTopics(ctx context.Context, log *topicLog) (*topicLog, error) {
	client := s.producer.client
	var brokers kadm.BrokerDetails
	err := persistently(ctx, func(ctx context.Context) (err error) {
		brokers, err = kadm.NewClient(client).ListBrokers(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	cursors, err := ensureTopic(ctx, client, cursorTopic, cursorTopicShape(log, len(brokers)))
	if err != nil {
		return nil, err
	}
	policy, err := topicSetting(ctx, client, cursorTopic, "cleanup.policy")
	if err != nil {
		return nil, err
	}
	if policy != "" && policy != "compact" {
		return nil, diag.New(diag.Refused, "topic %s has cleanup.policy=%s, so it would lose the cursor of topic %s", cursorTopic, policy, s.Topic.Shown).
			WithWay("go on", "kafka-configs.sh --bootstrap-server BROKER --alter --topic "+cursorTopic+" --add-config cleanup.policy=compact")
	}
	if log == nil {
		shape, err := s.newShape(ctx, client)
		if err == nil {
			log, err = ensureTopic(ctx, client, s.Topic.Name, shape)
		}
		if err != nil {
			return nil, err
		}
	}
	s.producer.aim(s.Topic.Name, log, cursors)
	limit, err := topicSetting(ctx, client, s.Topic.Name, "max.message.bytes")
	if bytes, unknown := strconv.Atoi(limit); unknown == nil {
		s.producer.batchBytes = min(bytes, usualBatchBytes)
	}
	return log, err
}
