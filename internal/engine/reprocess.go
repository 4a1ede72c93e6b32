package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reprise/reprise/internal/correct"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/store"
	"github.com/reprise/reprise/internal/work"
)

// MaxReasonBytes is the longest reason that the audit trail takes.
const MaxReasonBytes = 4096

// ReprocessOptions is what a new version is to be.
type ReprocessOptions struct {
	// Since is where it starts: a time, a length of time before the newest row, or
	// "now". Results up to there stay as published. Empty is the beginning.
	Since string
	// Rate is how many input rows a second it may replay. 0 is no limit.
	Rate   int64
	Reason string
	// Lookups is LookupsCurrent to use them as they are now, and not as they were.
	Lookups Lookups
	// InPlace promotes it at the start, and restates the sinks as it goes.
	InPlace bool
	// Call lets it call recorded functions for the rows and arguments that have no recorded answer.
	// Otherwise it stops at the first such row.
	Call bool
	// Shards is how many it is spread over, or 0 for none. Nil is as for the live version.
	Shards *int
	// DryRun only checks and describes. Detach does not wait for it to catch up.
	DryRun, Detach bool
	// Started, if set, is told what is planned, before the wait.
	Started func(*Replay) `json:"-"`
}

// A Replay is a new version, as planned.
type Replay struct {
	Version string `json:"version"`
	Parent  string `json:"parent"`
	// Shards is how many it is spread over.
	Shards int `json:"shards,omitempty"`
	// Resumed says that the version had been begun by an equal request.
	Resumed bool `json:"resumed"`
	// Changes is how its meaning differs from the parent's.
	Changes []string `json:"changes"`
	// Keeps says, for each sink that keeps some of what was published, up to where.
	Keeps map[string]string `json:"keeps"`
	// InputOffsets of the parent's ParentOffsets are read again: bytes of files, and records of topics.
	InputOffsets  int64    `json:"input_offsets"`
	ParentOffsets int64    `json:"parent_offsets"`
	Notes         []string `json:"notes"`
	// Promotion is set for a replay in place.
	Promotion *Promotion `json:"promotion,omitempty"`
	// Running says that a pipeline is running beside it. The counts are set once it has CaughtUp.
	Running  bool  `json:"running"`
	CaughtUp bool  `json:"caught_up"`
	Rows     int64 `json:"rows"`
	LateRows int64 `json:"late_rows"`
	BadRows  int64 `json:"bad_rows"`

	Number int `json:"number"`
}

type reprocessRequest struct {
	ReprocessOptions
	Name, Path, SQL string
	// Variables has those that the SQL names, as the command sees them.
	Variables map[string]string
	// deploy says that it is to take over from now on.
	deploy bool
}

// Reprocess builds the next version from a SQL file, beside the live one, and
// returns when it has caught up.
func Reprocess(ctx context.Context, config Config, path string, options ReprocessOptions) (*Replay, error) {
	sql, err := readSQL(path)
	if err != nil {
		return nil, err
	}
	return ReprocessSQL(ctx, config, path, sql, options)
}

// ReprocessSQL is [Reprocess] for SQL that is as if a file held it.
func ReprocessSQL(ctx context.Context, config Config, path, sql string, options ReprocessOptions) (replay *Replay, err error) {
	if options.Rate < 0 || len(options.Reason) > MaxReasonBytes {
		return nil, diag.New(diag.Invalid, "a rate cannot be negative, and a reason may have up to %d bytes", MaxReasonBytes)
	}
	definition, err := definitionOf(path, sql)
	if err != nil {
		return nil, err
	}
	// A mistake in the SQL is the first thing to tell of.
	if err := checkSQL(path, definition.SQL, config); err != nil {
		return nil, err
	}
	c, err := connect(ctx, config)
	if err != nil {
		return nil, err
	}
	defer c.close(&err)
	request := reprocessRequest{ReprocessOptions: options, Name: path, Path: definition.Path, SQL: definition.SQL, Variables: map[string]string{}}
	for _, match := range secret.Variable.FindAllStringSubmatch(definition.SQL, -1) {
		if value, set := c.config.LookupEnv(match[1]); set {
			request.Variables[match[1]] = value
		}
	}
	if replay, err = ask(ctx, c, askReprocess(), request); err != nil {
		return nil, err
	}
	if replay.Running = c.online; options.Started != nil {
		options.Started(replay)
	}
	if options.DryRun || options.Detach {
		return replay, nil
	}
	again := c.config.Command(options.words(path)...)
	progress, err := await(ctx, c, askProgress(), replay.Number, again)
	if err == nil && options.InPlace {
		_, err = await(ctx, c, askSettle(), struct{}{}, again)
	}
	replay.CaughtUp, replay.Rows, replay.LateRows, replay.BadRows = err == nil, progress.Rows, progress.LateRows, progress.BadRows
	return replay, err
}

// withoutSecrets returns a request that may pass through a topic to the head. Each member has its own variables.
func withoutSecrets(arguments json.RawMessage, config Config) (json.RawMessage, error) {
	var request reprocessRequest
	if err := json.Unmarshal(arguments, &request); err != nil {
		return nil, err
	}
	if err := checkVariables(request.Variables, config.LookupEnv); err != nil {
		return nil, err
	}
	p, err := compileNew(request.Name, &store.Definition{Path: request.Path, SQL: request.SQL}, config)
	if err != nil {
		return nil, err
	} else if p.definition.SQL != request.SQL {
		before, _, _ := strings.Cut(p.definition.SQL, secret.Stars)
		return nil, diag.New(diag.Invalid, "line %d of %s has a secret written in it, which would pass through Kafka to the members", 1+strings.Count(before, "\n"), request.Name).
			WithHint("a webhook's headers, and the path of its url, count as secrets").
			WithWay("go on", "write ${NAME} in its place, and give every member that variable")
	}
	request.Variables = nil
	return json.Marshal(request)
}

// words returns the command that asks for the same version.
func (o ReprocessOptions) words(name string) []string {
	words := []string{"reprocess", name}
	if o.Since != "" {
		words = append(words, "--since", o.Since)
	}
	if o.Rate > 0 {
		words = append(words, "--rate", strconv.FormatInt(o.Rate, 10))
	}
	if o.Lookups == LookupsCurrent {
		words = append(words, "--lookups", string(o.Lookups))
	}
	if o.InPlace {
		words = append(words, "--in-place")
	}
	if o.Call {
		words = append(words, "--call")
	}
	if o.Shards != nil {
		words = append(words, "--shards", strconv.Itoa(*o.Shards))
	}
	return words
}

func (o *owner) reprocess(ctx context.Context, request reprocessRequest) (_ *Replay, err error) {
	o.admin.Lock()
	defer o.admin.Unlock()
	if err := o.borrow(request.Variables); err != nil {
		return nil, err
	}
	p, err := compileNew(request.Name, &store.Definition{Path: request.Path, SQL: request.SQL}, o.config)
	if err == nil {
		err = p.lacksFunction()
	}
	if err != nil {
		return nil, err
	}
	live, err := o.Edition(o.Catalog().Live)
	if err == nil {
		p, err = p.spread(*cmp.Or(request.Shards, &live.Definition.Shards), o.config.mirror != nil)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = p.redact(err) }()
	d, err := o.draft(ctx, p, request)
	if err != nil {
		return nil, err
	}
	defer d.close()
	if earlier, err := d.earlier(); err != nil {
		return nil, err
	} else if earlier != 0 {
		return d.resume(earlier)
	}
	if err := d.plan(); err != nil {
		return nil, err
	}
	replay, err := d.describe(d.edition.Number)
	if err == nil && (request.InPlace || request.deploy) {
		replay.Promotion, err = d.rehearse()
	}
	if err == nil && replay.Promotion == nil {
		err = d.CheckEffects(d.Catalog(), d.edition)
	}
	if err != nil || request.DryRun {
		return replay, err
	}
	if err = d.create(); err == nil {
		o.config.Logger.Info("replay started", "version", replay.Version, "parent", replay.Parent)
	}
	return replay, err
}

// borrow takes a command's variables, where this process lacks them.
func (o *owner) borrow(variables map[string]string) error {
	err := checkVariables(variables, o.environment)
	if err == nil {
		o.locked(func() { maps.Copy(o.lent, variables) })
	}
	return err
}

// checkVariables refuses a second value for one that this process has.
func checkVariables(variables map[string]string, environment func(string) (string, bool)) error {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		if own, set := environment(name); set && own != variables[name] {
			return diag.New(diag.Refused, "the running pipeline has another value for ${%s}, and would go on using that", name).
				WithWay("use the pipeline's value", "unset "+name+" for this command").
				WithWay("use this one", "give the variable another name in the SQL, or restart the pipeline with it")
		}
	}
	return nil
}

// progress says how far a version has come, and keeps it running.
func (o *owner) progress(ctx context.Context, version int) (Progress, error) {
	return poll(ctx, func() (Progress, error) {
		if _, err := o.find(correct.VersionName(version)); err != nil {
			return Progress{}, err
		}
		caughtUp, err := o.want(version)
		if err != nil {
			return Progress{}, err
		}
		at, err := o.Standing(version)
		if err != nil {
			return Progress{}, err
		}
		progress := progressOf(at, at)
		progress.CaughtUp = caughtUp
		progress.Offsets, progress.TotalOffsets, err = o.Lag(version)
		return progress, err
	})
}

// want has a version run for a while, and reports whether it has caught up.
func (o *owner) want(version int) (caughtUp bool, failure error) {
	catalog := o.Catalog()
	if version == correct.Leader(catalog) {
		return true, nil
	}
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if failure = o.failures[version]; failure != nil {
		// The next request tries it again.
		if _, waited := o.leases[version]; waited {
			delete(o.leases, version)
			return false, stopped(version, failure, o.config)
		}
		delete(o.failures, version)
	}
	if _, waited := o.leases[version]; !waited {
		o.nudge()
	}
	o.leases[version] = time.Now().Add(lease)
	if o.shift == nil || o.shift.runners[version] == nil || version == catalog.Live {
		return false, nil
	}
	r := o.shift.runners[version]
	if work.Closed(r.done) {
		return r.complete, nil
	}
	// With a leader that stands still, it is not done before it has ended.
	return r.caughtUp.Load() && !o.shift.final.Load(), nil
}

func stopped(version int, cause error, config Config) error {
	name := correct.VersionName(version)
	// The ways that a run would offer are for the live version.
	message, _, _ := strings.Cut(cause.Error(), "\n  then resume:")
	return diag.New(diag.ClassOf(cause), "%s has stopped: %s", name, message).
		WithWay("once that is mended, go on", "repeat this command").WithWay("give it up", config.Command("drop", name))
}

// deploy makes edited SQL the live version from now on, before anything runs.
func (o *owner) deploy(ctx context.Context, p *Program) error {
	options := ReprocessOptions{Since: "now", Call: true, Reason: "run --on-change forward"}
	replay, err := o.reprocess(ctx, reprocessRequest{ReprocessOptions: options, Name: p.name, Path: p.definition.Path, SQL: p.lender.sql, deploy: true})
	if err != nil {
		return err
	}
	if _, err = o.decide(ctx, correct.Order{Version: replay.Number, Act: "promote", Deploy: true, Checked: true}); err == nil {
		o.config.Notify(p.name + " has changed, and takes over from now on as " + replay.Version)
	}
	return err
}
