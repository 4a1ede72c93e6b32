package engine

import (
	"context"

	"github.com/reprise/reprise/internal/endpoint"
	"github.com/reprise/reprise/internal/infer"
)

// InitOptions says what to write a starting pipeline for.
type InitOptions = endpoint.InitOptions

// Init samples some input, and returns a starting pipeline for it. It writes nothing.
func Init(ctx context.Context, config Config, request InitOptions) (*infer.Starter, error) {
	config, err := config.WithDefaults()
	if err != nil {
		return nil, err
	}
	starter, lookupEnv, err := endpoint.Starter(ctx, config.LookupEnv, config.Workers, request)
	if err != nil || request.Path == "" {
		return starter, err
	}
	config.LookupEnv = lookupEnv
	// This refuses, for one, a folder of input that would hold the SQL itself.
	definition, err := definitionOf(request.Path, starter.SQL)
	if err == nil {
		_, err = compile(request.Path, definition, config, nil)
	}
	return starter, err
}
