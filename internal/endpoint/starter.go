package endpoint

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reprise/reprise/connector"
	"github.com/reprise/reprise/internal/blob"
	"github.com/reprise/reprise/internal/infer"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/internal/sql/plan"
)

// starterBytes is the most input that is read whole for a starting pipeline.
const starterBytes = 64 << 20

// InitOptions says what to write a starting pipeline for.
type InitOptions struct {
	// Source is a file, a folder or a glob, from the working folder, or kafka://host:port/topic.
	Source string
	// With is what is known of the source's options. A secret is used, and ${NAME} is written in its place.
	With map[string]string
	// Path is where the SQL will be saved. If it is empty, the SQL names input by absolute paths.
	Path string
}

// Starter samples some input, and returns a starting pipeline for it. Its SQL needs the
// environment that is returned too, which has the variables that stand for the request's secrets.
func Starter(
	ctx context.Context, environment func(string) (string, bool), workers int, request InitOptions,
) (*infer.Starter, func(string) (string, bool), error) {
	with, secrets := liftSecrets(request.With)
	lookupEnv := func(name string) (string, bool) {
		if value, lifted := secrets[name]; lifted {
			return value, true
		}
		return environment(name)
	}
	table, err := inferTable(ctx, lookupEnv, InferRequest{Source: request.Source, Options: with, money: true}, starterBytes)
	if err != nil {
		return nil, nil, err
	}
	if isText(table) {
		table.Default("exact", "true")
	}
	survey, err := inference{table, lookupEnv}.survey(ctx, workers)
	if err != nil {
		return nil, nil, err
	}
	if err := rebasePaths(table, request.Path); err != nil {
		return nil, nil, err
	}
	starter := survey.Starter(infer.NameOf(request.Source))
	starter.Variables = slices.Sorted(maps.Keys(secrets))
	return starter, lookupEnv, nil
}

// liftSecrets returns the options with a variable in place of each secret, and the variables' values.
func liftSecrets(given map[string]string) (with, secrets map[string]string) {
	names := map[string]string{
		"password": "KAFKA_PASSWORD", "token": "KAFKA_TOKEN", "token_url": "KAFKA_TOKEN_URL",
		"registry_password": "REGISTRY_PASSWORD", "registry_token": "REGISTRY_TOKEN", "registry": "REGISTRY_URL",
	}
	with, secrets = map[string]string{}, map[string]string{}
	for key, value := range given {
		key = strings.ToLower(key)
		isPlainURL := strings.HasSuffix(names[key], "_URL") && !strings.ContainsAny(value, "@?")
		if with[key] = value; names[key] != "" && !isPlainURL && !secret.Variable.MatchString(value) {
			with[key], secrets[names[key]] = "${"+names[key]+"}", value
		}
	}
	return with, secrets
}

// survey reads the input as a pipeline would, but from the start of a topic.
func (in inference) survey(ctx context.Context, workers int) (survey *infer.Survey, err error) {
	o := in.options()
	o.Options = slices.DeleteFunc(o.Options, func(option plan.Option) bool { return option.Key == "start" })
	spec, err := configureSource(in.declared(o.Declaration), o)
	if err != nil {
		return nil, err
	}
	err = impatient(ctx, spec.Shown, func(ctx context.Context, health connector.Health) (err error) {
		source := spec.connect(SourceSurroundings{Workers: workers, ReadOnly: true, Once: true, health: health})
		defer source.Close()
		survey, err = in.Survey(ctx, infer.Sample{Source: source, Columns: spec.decodedColumns(), IsTopic: spec.Remote, Bytes: starterBytes})
		return err
	})
	return survey, err
}

// rebasePaths makes paths that start at the working folder start at that of the SQL.
func rebasePaths(table *infer.Table, sqlPath string) error {
	here, err := filepath.Abs(".")
	if err != nil {
		return err
	}
	folder := filepath.Dir(sqlPath)
	if !filepath.IsAbs(folder) {
		folder = filepath.Join(here, folder)
	}
	for _, key := range []string{"path", "proto", "proto_path", "schema", "tls_ca", "tls_cert", "tls_key", "token_file", "registry_ca"} {
		path, present := table.Get(key)
		if !present || filepath.IsAbs(path) || strings.HasPrefix(path, "${") || strings.HasPrefix(path, blob.Scheme) || sqlPath != "" && folder == here {
			continue
		}
		path = filepath.Join(here, path)
		if relative, err := filepath.Rel(folder, path); err == nil && sqlPath != "" && filepath.IsLocal(relative) {
			path = relative
		}
		table.Set(key, path)
	}
	return nil
}
