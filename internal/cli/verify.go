package cli

import (
	"io"

	"github.com/reprise/reprise"
)

type verifyCommand struct {
	Version string `arg:"" optional:"" help:"The version, such as v1 (the live one)."`
}

func (c *verifyCommand) Run(in *invocation) error {
	var progress meter
	in.options.Progress = progress.update
	progress.start(in.stderr, true)
	result, err := reprise.Attach(in.options).Verify(in.ctx, c.Version)
	if progress.finish(); err != nil {
		return err
	}
	return in.report(result, func(w io.Writer) {
		proved := "what was published"
		for _, sink := range result.Sinks {
			if sink.ComparedRows == 0 && sink.Rows > 0 {
				proved = "the results in its output log"
			}
		}
		say(w, "%s holds: replaying %s in %s gives %s.", result.Version, count(result.Rows, "row"), count(result.Steps, "step"), proved)
		if result.SkippedSteps > 0 {
			say(w, "The %s before those are past the horizon.", count(result.SkippedSteps, "step"))
		}
		for name, sink := range byName(result.Sinks) {
			if sink.ComparedRows >= sink.Rows {
				say(w, "sink %s: %s, the same in the sink itself", name, count(sink.Rows, "row"))
			} else {
				say(w, "sink %s: %s, the same in the output log; %s compared with the sink itself", name, count(sink.Rows, "row"), count(sink.ComparedRows, "row"))
			}
		}
		say(w, "No file of the state folder is damaged.")
		for _, path := range result.Torn {
			say(w, "%s ends in bytes that are not whole, as a crash can leave them. They are never used.", path)
		}
	})
}
