package engine

import (
	"cmp"
	"io"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/diag"
	"github.com/reprise/reprise/internal/disk"
	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/function/custom"
	"github.com/reprise/reprise/internal/mirror"
	"github.com/reprise/reprise/internal/room"
)

// The defaults, and limits, of a [Config].
const (
	DefaultState              = ".reprise"
	DefaultCheckpointInterval = 10 * time.Second
	MaxWorkers                = 1024

	defaultChunkBytes  = 512 << 10
	defaultSharingRows = 4096
	stepBytesPerWorker = 4 << 20
	followerStepBytes  = 2 << 20 // for each worker
	minStepBytes       = 1 << 20
	memoryPerStepByte  = 64
	maxStepBytes       = 256 << 20
)

// The room for state, and the least for one step's results. The rest of a small process is for buffers and garbage.
var (
	defaultMemory    = room.Limit{Usual: 4 << 30, Cost: 4}
	leastResultBytes = room.Limit{Usual: 1 << 30, Cost: 4}
)

// Options is how to run. None of it can change a result.
type Options struct {
	// State is the state folder. The default is ".reprise".
	State string
	// Remote, such as "s3://bucket/prefix", is where the state is kept too, and where an empty
	// folder gets it from. The folder remembers it.
	Remote string
	// Workers is how many cores to use. The default is all of them.
	Workers int
	// Memory is how many bytes open windows and joins may hold; past it the run
	// stops with an error. The default is 4 GiB, or a quarter of the process's memory if that is less.
	Memory int64
	// CheckpointInterval is the longest time between checkpoints. A busy pipeline takes them
	// sooner, so that a restart has little to compute again. It has no
	// bearing on latency or on what is durable. The default is 10 seconds.
	CheckpointInterval time.Duration
	// Stdout takes the rows of a stdout sink, which fails without it.
	Stdout io.Writer
	// Functions is what the program adds to SQL. Of several versions of one name, new SQL
	// gets the last, and a stored version keeps the one that it was built with.
	Functions []custom.Function
	// Progress, if set, is called after each step, and must return quickly.
	Progress func(Progress)
	// Logger is told of outages and whatever else needs attention as warnings, of runs, replays
	// and promotions as information, and of each step for debugging. The default is silence.
	Logger *slog.Logger
	// Connectors is the program's own sources, sinks and effect handlers, by the names that SQL gives them.
	Connectors map[string]connector.Custom
}

// Config is [Options], and the seams that tests use. Zero means the default.
type Config struct {
	Options
	ChunkBytes, StepBytes, BatchRows int
	// SharingRows is how many rows a step of a backlog needs, to share its commit with the next.
	SharingRows int64
	// ResultBytes is the room for one step's results. It is Memory, or leastResultBytes if that is more.
	ResultBytes int64
	// SpillMemory takes the place of Memory in deciding when state spills, but stops no run.
	SpillMemory int64
	// Files holds the state folder and the output. Input is always read from the
	// operating system.
	Files     disk.FS
	Now       func() time.Time
	LookupEnv func(string) (string, bool)
	// Rehearsal sends no row to any sink or effect, and tells no server how far its input has been read.
	Rehearsal bool
	// Socket is the folder of the control socket. It is State, or with other Files there is none.
	Socket string
	// Objects stands in for the bucket that Remote names.
	Objects blob.Store

	buckets   *buckets
	mirror    *mirror.Folder // nil unless Files is that
	member    *member        // nil unless the process is one
	functions custom.Catalog // Functions, checked
	// idle says that no version runs live, so a webhook is needed only by a release.
	idle bool
}

// NewConfig returns one whose uses share their connections to the remote state.
func NewConfig(options Options) Config { return Config{Options: options, buckets: &buckets{}} }

// WithDefaults checks a config, and fills in what it leaves out.
func (c Config) WithDefaults() (Config, error) {
	if c.Workers < 0 || c.Workers > MaxWorkers {
		return c, diag.New(diag.Invalid, "the number of workers must be from 1 to %d", MaxWorkers)
	}
	if c.Memory < 0 || c.CheckpointInterval < 0 {
		return c, diag.New(diag.Invalid, "neither the memory nor the checkpoint interval can be negative")
	}
	if err := endpoint.CheckConnectors(c.Connectors); err != nil {
		return c, err
	}
	c.State, c.buckets = cmp.Or(c.State, DefaultState), cmp.Or(c.buckets, &buckets{})
	c.Workers = cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
	// A step's rows and results take many times its bytes, on top of the state.
	stepRoom := cmp.Or(c.Memory, room.Total()/defaultMemory.Cost) / memoryPerStepByte
	c.StepBytes = cmp.Or(c.StepBytes, min(c.Workers*stepBytesPerWorker, maxStepBytes, max(int(stepRoom), minStepBytes)))
	c.Memory = cmp.Or(c.Memory, defaultMemory.Most())
	c.SpillMemory = cmp.Or(c.SpillMemory, c.Memory)
	c.ResultBytes = cmp.Or(c.ResultBytes, max(c.Memory, leastResultBytes.Most()))
	c.CheckpointInterval = cmp.Or(c.CheckpointInterval, DefaultCheckpointInterval)
	c.ChunkBytes = cmp.Or(c.ChunkBytes, defaultChunkBytes)
	if c.Stdout == nil {
		c.Stdout = noStdout{}
	}
	if c.Logger == nil {
		c.Logger = slog.New(slog.DiscardHandler)
	}
	if c.Files == nil {
		c.Files, c.Socket = disk.System(), cmp.Or(c.Socket, c.State)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.LookupEnv == nil {
		c.LookupEnv = os.LookupEnv
	}
	var err error
	c.functions, err = catalogOf(c.Functions)
	return c, err
}

// Catalog returns the Functions of a config that has its defaults.
func (c Config) Catalog() custom.Catalog { return c.functions }

// Notify tells of something that needs attention.
func (c Config) Notify(message string) { c.Logger.Warn(message) }

// noStdout keeps a library from printing unasked.
type noStdout struct{}

func (noStdout) Write([]byte) (int, error) {
	return 0, diag.New(diag.Invalid, "the program has given no Options.Stdout")
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Command returns a command line for a message, quoted for a shell, with
// --state unless that is the default.
func (o Options) Command(words ...string) string {
	if words = slices.Clip(words); o.Remote != "" {
		words = append(words, "--remote", o.Remote)
	}
	if o.State != "" && o.State != DefaultState {
		words = append(words, "--state", o.State)
	}
	line := "reprise"
	for _, word := range words {
		if !plainWord.MatchString(word) {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		line += " " + word
	}
	return line
}
