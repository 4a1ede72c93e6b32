package kafka

import (
	"context"
	"errors"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/diag"
)

// Vet implements [connector.Vetter]. Its client has no transactional id, so it
// cannot fence a writer.
func (s *sink) Vet(ctx context.Context, t connector.Takeover) error {
	client, err := s.Cluster.client()
	if err == nil {
		defer client.Close()
		err = s.vet(ctx, client, t)
	}
	if err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

func (s *sink) vet(ctx context.Context, client *kgo.Client, t connector.Takeover) error {
	if err := s.checkName(); err != nil {
		return err
	}
	// The cursor comes first, since a writer may be moving both on.
	_, stored, err := s.readStored(ctx, client)
	if err != nil {
		return err
	}
	log, err := describeLog(ctx, client, s.Topic.Name)
	if err != nil {
		return err
	}
	if err := s.resume(&cursorRecord{Owner: t.Owner, Version: t.Version}, stored, log); err != nil || log != nil {
		return err
	}
	shape, err := s.newShape(ctx, client)
	if err != nil {
		return err
	}
	err = persistently(ctx, func(ctx context.Context) error {
		answers, err := kadm.NewClient(client).ValidateCreateTopics(ctx, shape.partitions, shape.replicas, shape.settings, s.Topic.Name)
		return errors.Join(err, answers.Error())
	})
	if errors.Is(err, kerr.TopicAlreadyExists) {
		return nil
	}
	if refusal, is := errors.AsType[*kerr.Error](err); is && !refusal.Retriable {
		return diag.New(diag.Refused, "topic %s does not exist, and cannot be created: %s", s.Topic.Shown, refusal.Description).
			WithWay("go on", "create the topic, or give the sink another")
	}
	return err
}

// Claim implements [connector.Adoptable].
func (s *sink) Claim(ctx context.Context) (claim connector.Claim, _ error) {
	client, err := s.Cluster.client()
	if err != nil {
		return claim, s.explain(ctx, err)
	}
	defer client.Close()
	if claim, err = s.claimOn(ctx, client); err != nil {
		return claim, s.explain(ctx, err)
	}
	swapped, err := s.swapTopics(ctx, client)
	for _, topic := range swapped {
		var later connector.Claim
		if later, err = (&sink{SinkConfig: SinkConfig{Topic: topic}}).claimOn(ctx, client); err != nil {
			break
		}
		if later.Version > max(claim.Version, 1) && (claim.Owner == "" || claim.Owner == later.Owner) {
			claim = later
		}
	}
	if err != nil {
		return claim, s.explain(ctx, err)
	}
	return claim, nil
}

var versionSuffix = regexp.MustCompile(`^_v[0-9]+$`)

// swapTopics returns those that have a name which a swap of this one would give.
func (s *sink) swapTopics(ctx context.Context, client *kgo.Client) (topics []Topic, err error) {
	var listed kadm.TopicDetails
	err = persistently(ctx, func(ctx context.Context) error {
		listed, err = kadm.NewClient(client).ListTopics(ctx)
		return err
	})
	for _, name := range listed.Names() {
		if suffix, follows := strings.CutPrefix(name, s.Topic.Name); follows && versionSuffix.MatchString(suffix) {
			topics = append(topics, Topic{name, s.Topic.Shown + suffix})
		}
	}
	return topics, err
}

// claimOn returns whose output this very topic holds.
func (s *sink) claimOn(ctx context.Context, client *kgo.Client) (claim connector.Claim, _ error) {
	_, stored, err := s.readStored(ctx, client)
	if err != nil {
		return claim, err
	}
	log, err := describeLog(ctx, client, s.Topic.Name)
	if err != nil || stored == nil || log == nil || stored.TopicID != log.shownID() {
		return claim, err
	}
	return connector.Claim{Owner: stored.Owner, Version: stored.Version, Cursor: connector.Cursor{Rows: stored.Rows, Proof: stored.Proof}}, nil
}
