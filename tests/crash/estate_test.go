package crash_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/effect"
	"github.com/reprise/reprise/internal/engine"
	"github.com/reprise/reprise/internal/source"
	"github.com/reprise/reprise/tests/effects"
)

// An estate is a site with several versions, whose SQL is v1.sql, v2.sql and so on.
type estate struct{ site }

func (e estate) on(files disk.FS) estate { return estate{e.site.on(files)} }

func (e estate) sql(version int) string {
	return filepath.Join(e.folder, fmt.Sprintf("v%d.sql", version))
}

func (e estate) runVersion(ctx context.Context, version int, until source.Until) error {
	return e.runWith(ctx, version, engine.RunOptions{Until: until})
}

func (e estate) runWith(ctx context.Context, version int, options engine.RunOptions) error {
	program, err := engine.Load(e.sql(version), e.Config)
	if err == nil {
		_, err = program.Run(ctx, options)
	}
	return errors.Join(err, ctx.Err())
}

func (e estate) reprocess(ctx context.Context, version int, since string) error {
	_, err := engine.Reprocess(ctx, e.Config, e.sql(version), engine.ReprocessOptions{Since: since})
	return err
}

// A command returns those of its results that no timing can change.
type command struct {
	name string
	do   func(context.Context, estate) (string, error)
}

func runCommand(version int) command {
	return command{"run", func(ctx context.Context, e estate) (string, error) { return "", e.runVersion(ctx, version, source.End) }}
}

func reprocessCommand(version int, since string) command {
	return command{"reprocess", func(ctx context.Context, e estate) (string, error) {
		if err := e.reprocess(ctx, version, since); err != nil {
			return "", err
		}
		return diffCommand("", fmt.Sprint("v", version)).do(ctx, e)
	}}
}

func diffCommand(from, to string) command {
	return command{"diff", func(ctx context.Context, e estate) (said string, _ error) {
		found, err := engine.Compare(ctx, e.Config, engine.DiffOptions{From: from, To: to})
		if err != nil {
			return "", err
		}
		for _, name := range slices.Sorted(maps.Keys(found.Sinks)) {
			d := found.Sinks[name]
			said += fmt.Sprintf("%s: %d added, %d removed, %d changed, %d unchanged\n", name, d.Added, d.Removed, d.Changed, d.Unchanged)
		}
		return said, nil
	}}
}

func verifyCommand(version string) command {
	return command{"verify", func(ctx context.Context, e estate) (said string, _ error) {
		proof, err := engine.Verify(ctx, e.Config, version)
		if err != nil {
			return "", err
		}
		for _, name := range slices.Sorted(maps.Keys(proof.Sinks)) {
			said += fmt.Sprintf("%s of %s: %d rows, %d compared\n", name, proof.Version, proof.Sinks[name].Rows, proof.Sinks[name].ComparedRows)
		}
		return said, nil
	}}
}

func promoteCommand(version string) command {
	return command{"promote", func(ctx context.Context, e estate) (string, error) {
		_, err := engine.Promote(ctx, e.Config, version, engine.PromoteOptions{})
		return "", err
	}}
}

var rollbackCommand = command{"rollback", func(ctx context.Context, e estate) (string, error) {
	_, err := engine.Rollback(ctx, e.Config, engine.PromoteOptions{})
	return "", err
}}

var statusCommand = command{"status", func(_ context.Context, e estate) (said string, _ error) {
	status, err := engine.ReadStatus(e.Config)
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(status.Sources)) {
		s := status.Sources[name]
		said += fmt.Sprintf("%s: %d rows, %d late, %d bad, watermark %s\n", name, s.Rows, s.LateRows, s.BadRows, s.Watermark)
	}
	for _, v := range status.Versions {
		said += fmt.Sprintf("%s is %s\n", v.Version, v.Role)
	}
	for name, n := range status.Effects {
		said += fmt.Sprintf("%s: %d delivered, %d due, %d held, %d discarded\n", name, n.Delivered, n.Due, n.Held, n.Discarded)
	}
	return said, nil
}}

var rejectedCommand = command{"rejected", func(_ context.Context, e estate) (said string, _ error) {
	for row, err := range engine.ReadRejected(e.Config, "") {
		if err != nil {
			return "", err
		}
		said += fmt.Sprintf("%s in %s: %s\n", row.Kind, row.Source+row.Sink, strings.TrimSpace(row.Raw))
	}
	return said, nil
}}

var listCommand = command{"effects list", func(ctx context.Context, e estate) (string, error) {
	var lines []string
	err := engine.ListEffects(ctx, e.Config, engine.EffectSelection{Kinds: []effect.Kind{"all"}}, func(entry *effect.Entry) error {
		lines = append(lines, fmt.Sprintf("%s %s %s\n", entry.Data, entry.Kind, entry.ID))
		return nil
	})
	slices.Sort(lines)
	return strings.Join(lines, ""), err
}}

var releaseCommand = command{"effects release", func(ctx context.Context, e estate) (string, error) {
	_, err := engine.PauseEffects(ctx, e.Config, nil, false)
	if err == nil {
		_, err = engine.ReleaseEffects(ctx, e.Config, engine.DecideOptions{EffectSelection: engine.EffectSelection{Kinds: []effect.Kind{effect.Held}}})
	}
	if err != nil {
		return "", err
	}
	return listCommand.do(ctx, e)
}}

// marketCommands returns all that use a market's state. Each can be the first.
func marketCommands() []command {
	return []command{
		runCommand(2), promoteCommand("v3"), releaseCommand, reprocessCommand(4, ""), rollbackCommand,
		listCommand, diffCommand("v1", "v3"), statusCommand, rejectedCommand, verifyCommand(""),
	}
}

// A witness is all that the world outside an estate has been sent, but for its file sinks.
type witness struct {
	estate
	receiver *effects.Receiver
	printed  *bytes.Buffer
}

func (e estate) witnessed(t *testing.T) witness {
	t.Helper()
	w := witness{e, effects.NewReceiver(t), &bytes.Buffer{}}
	w.Stdout, w.LookupEnv = w.printed, func(name string) (string, bool) {
		if name == "RECEIVER" {
			return w.receiver.URL, true
		}
		return e.LookupEnv(name)
	}
	return w
}

// An outcome is what a command said, and what the world has after it.
type outcome struct {
	said string
	// sent is the effects that were acted on, and the rows that were printed. Either may have come twice.
	sent []string
	// parts is the sinks' files, by their paths in the estate.
	parts map[string][]byte
}

func (w witness) attempt(t *testing.T, c command) (o outcome, err error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if o.said, err = c.do(ctx, w.estate); ctx.Err() != nil {
		t.Fatalf("%s hangs", c.name)
	}
	o.sent, o.parts = slices.Collect(strings.Lines(w.printed.String())), map[string][]byte{}
	for _, request := range w.receiver.Acted() {
		o.sent = append(o.sent, fmt.Sprintf("%s %s %v %s\n", request.Type, request.Mode, request.Data, request.Key))
	}
	slices.Sort(o.sent)
	o.sent = slices.Compact(o.sent)
	for name, data := range w.contents(t, "out") {
		if !strings.Contains(name, "/.") && !strings.HasSuffix(name, disk.TemporarySuffix) {
			o.parts[name] = data
		}
	}
	return o, err
}

// contents returns the files under a folder of the estate, by their paths in the estate.
func (e estate) contents(t *testing.T, folder string) map[string][]byte {
	t.Helper()
	contents := map[string][]byte{}
	must(t, disk.Walk(e.Files, filepath.Join(e.folder, folder), func(names []string, _ int64) {
		name := filepath.Join(folder, filepath.Join(names...))
		data, err := e.read(filepath.Join(e.folder, name))
		must(t, err)
		contents[name] = data
	}))
	return contents
}

// within checks that nothing has been sent or written that another outcome lacks. The named file is left out.
func (o outcome) within(want outcome, except string) error {
	for _, line := range o.sent {
		if !slices.Contains(want.sent, line) {
			return fmt.Errorf("it sent %s", line)
		}
	}
	for name, data := range o.parts {
		// A link is replaced whole, and so is a container.
		if text := filepath.Ext(name) == ".csv" || filepath.Ext(name) == ".jsonl"; text && name != except && !bytes.HasPrefix(want.parts[name], data) {
			return fmt.Errorf("it left in %s:\n%s\nand not the start of:\n%s", name, data, want.parts[name])
		}
	}
	return nil
}

func (o outcome) equals(want outcome, except string) error {
	if o.said != want.said || !slices.Equal(o.sent, want.sent) {
		return fmt.Errorf("it said and sent:\n%s%s\nand not:\n%s%s", o.said, o.sent, want.said, want.sent)
	}
	for name, data := range want.parts {
		if name != except && !bytes.Equal(o.parts[name], data) {
			return fmt.Errorf("it left in %s:\n%q\nand not:\n%q", name, o.parts[name], data)
		}
	}
	return o.within(want, except)
}

var varying = regexp.MustCompile(`^out/\w+|[0-9a-f]{8,}|\d+|-\w{16}$`)

// kindOf returns what a file's path in an estate has in common with those of its kind.
func kindOf(name string) string {
	return varying.ReplaceAllString(strings.TrimPrefix(name, engine.DefaultState+"/"), "*")
}
