package endpoint

import (
	"slices"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/connector/webhook"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/publish"
	"github.com/reprise/reprise/internal/sql/plan"
)

// The defaults and limits of an effect's options.
const (
	defaultConcurrency = 16
	maxConcurrency     = 1024
)

// A Delivery is how an effect's rows are recorded and delivered.
type Delivery struct {
	effect.Spec
	effect.Dispatching
	// Amendments says that its receiver takes amendments and retractions.
	Amendments  bool
	NewReceiver func() connector.Receiver
}

// configureEffect makes an effect a sink whose rows go to the ledger.
func configureEffect(s *plan.Sink, o *options) (*Sink, error) {
	name, err := o.connector("webhook")
	if err != nil {
		return nil, err
	}
	e := &Delivery{Spec: effect.Spec{Name: s.Name, Columns: s.Columns, Key: o.columns("key", s.Columns)}, Amendments: o.flag("amendments", false)}
	// A key that says nothing of the window would make every window's row the same effect.
	e.ByIdentity = len(e.Key) == 0 || plan.OmitsWindow(s.Input, e.Key)
	// One key can enter a changelog many times.
	if _, enters := s.Input.(*plan.Entries); enters {
		e.ByIdentity = true
	}
	o.means("key", keyText(s.Columns, e.Key))
	e.Rate, e.MaxAge = o.count("rate", 0), time.Duration(o.duration("max_age", 0))*time.Microsecond
	if e.Concurrency = int(min(o.count("concurrency", defaultConcurrency), maxConcurrency+1)); e.Concurrency > maxConcurrency {
		_ = o.invalid("concurrency", "is over the limit of 1024")
	}
	if name == "webhook" {
		config := o.webhook(e.Concurrency)
		e.NewReceiver = func() connector.Receiver { return webhook.New(config) }
	} else {
		c, guard, _ := o.custom(name, s.Columns, e.Key)
		e.NewReceiver = func() connector.Receiver { return guard.Handler(c.Effect) }
	}
	spec := &Sink{Sink: s, Place: Place{Shown: "the ledger", Address: "effect " + s.Name}, Delivery: e, Marks: publish.MarksAndTime}
	if !e.ByIdentity {
		spec.Key = slices.Clone(e.Key)
	}
	spec.connect = func(with SinkSurroundings) connector.Sink { return with.Ledger.Sink(e.Spec) }
	spec.describe(name, o.meaning)
	return spec, o.finish()
}

func (o *options) webhook(connections int) webhook.Config {
	config := webhook.Config{Timeout: time.Duration(o.duration("timeout", webhook.DefaultTimeout.Microseconds())) * time.Microsecond, Connections: connections}
	if o.scope.Stored && o.scope.Idle {
		// These options are no part of the meaning, so a variable that they lack need stop only a delivery.
		earlier := o.err
		defer func() {
			if o.err != nil && earlier == nil {
				o.scope.Lacking[o.Name] = o.err
			}
			o.err = earlier
		}()
	}
	check := func(key string, err error) {
		if option, _ := o.find(key); err != nil && o.missing == nil {
			o.placeErrorAt(option.ValueSpan, err)
		}
	}
	config.URL, _ = o.required("url", "'${WEBHOOK_URL}'")
	check("url", webhook.Check(config))
	if _, present := o.find("secret"); present {
		config.Secret, _ = o.required("secret", "")
		check("secret", webhook.Check(config))
	}
	if headers, present := o.get("headers"); present {
		var err error
		config.Headers, err = webhook.ParseHeaders(headers)
		check("headers", err)
	}
	return config
}
