version: "2"

run:
  build-tags: [servers, soak, dist, pebblegozstd]
  relative-path-mode: cfg
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/reprise/reprise]

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gocritic
    - misspell
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usetesting

  exclusions:
    rules:
      # Tests, examples and the oracle may reach across the layout, and may touch the outside world.
      - path: (_test\.go$|^oracle/|^tests/|^examples/)
        linters: [depguard, forbidigo]
      - path-except: ^(vector|internal/(sql|exec|operator|expr|function|text))/
        linters: [forbidigo]
      # A deferred Close is for what was only read. Code that writes checks Close itself.
      - source: ^\s*defer [\w.]+\.Close\(\)
        linters: [errcheck]

  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]

    nolintlint:
      require-explanation: true
      require-specific: true

    revive:
      rules:
        - name: blank-imports
        - name: context-as-argument
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: error-strings
        - name: errorf
        - name: exported
        - name: file-length-limit
          arguments: [{max: 500}]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unexported-return
        - name: unreachable-code
        - name: var-declaration
        - name: var-naming

    # The half of the "pure" rule below that concerns single names in packages that are otherwise harmless.
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTicker|NewTimer)$
          msg: results must not depend on the wall clock; use event time
        - pattern: ^context\.With(Deadline|Timeout)
          msg: results must not depend on the wall clock; let the caller set deadlines
        - pattern: ^time\.(Local|LoadLocation|Time\.Local)$
          msg: results must not depend on the host's time zone or its zone files
        - pattern: ^rand\.(N|Int|Uint|Float|ExpFloat|NormFloat|Perm|Shuffle)(32|64)?N?$
          msg: results must not depend on global randomness; use a seeded generator
        - pattern: ^(fmt\.(Print|Scan)(f|ln)?|print|println)$
          msg: this package does no input or output; return the text

    # The layout. A package, with its sub-packages, imports only from the lines below its own:
    #
    #   cmd
    #   cli                        imports only console, the root and diag
    #   console                    imports only the root and diag
    #   reprisetest*
    #   the root*, trial
    #   query
    #   engine
    #   endpoint
    #   control, correct, infer, mirror, shard, why
    #   pipeline, publish, effect
    #   diff, source, view
    #   store
    #   exec
    #   operator
    #   sql, state
    #   connector*, blob           blob imports only the contracts, and the adapters may import it
    #   format, expr
    #   function
    #   text
    #   vector*
    #   secret
    #   disk, diag, work
    #   codec
    #
    # Those marked * are public, and the rest but cmd are under internal/. Each rule denies one package to all files
    # except its own and those of the packages it lists, so a new package can import none of ours until it has a place.
    depguard:
      rules:
        cmd:
          files: [$all, &cmd "!${config-path}/cmd/**"]
          deny:
            - pkg: github.com/reprise/reprise/cmd
              desc: &layout a package imports only from the lines below its own; see the layout in .golangci.yml
        cli:
          files: [$all, &cli "!${config-path}/internal/cli/**", *cmd]
          deny: [{pkg: github.com/reprise/reprise/internal/cli, desc: *layout}]
        console:
          files: [$all, &console "!${config-path}/internal/console/**", *cmd, *cli]
          deny: [{pkg: github.com/reprise/reprise/internal/console, desc: *layout}]
        reprisetest:
          files: [$all, &reprisetest "!${config-path}/reprisetest/**"]
          deny: [{pkg: github.com/reprise/reprise/reprisetest, desc: *layout}]
        trial:
          files: [$all, &trial "!${config-path}/internal/trial/**", *reprisetest]
          deny: [{pkg: github.com/reprise/reprise/internal/trial, desc: *layout}]
        root:
          files: [$all, &root "!${config-path}/*.go", *reprisetest, *cmd, *cli, *console]
          deny: [{pkg: github.com/reprise/reprise$, desc: *layout}]
        query:
          files: [$all, &query "!${config-path}/internal/query/**", *root]
          deny: [{pkg: github.com/reprise/reprise/internal/query, desc: *layout}]
        engine:
          files: [$all, &engine "!${config-path}/internal/engine/**", *reprisetest, *trial, *cmd, *root, *query]
          deny: [{pkg: github.com/reprise/reprise/internal/engine, desc: *layout}]
        endpoint:
          files: [$all, &endpoint "!${config-path}/internal/endpoint/**", *query, *engine]
          deny: [{pkg: github.com/reprise/reprise/internal/endpoint, desc: *layout}]
        infer:
          files: [$all, &infer "!${config-path}/internal/infer/**", *cmd, *root, *engine, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/infer, desc: *layout}]
        control:
          files: [$all, &control "!${config-path}/internal/control/**", *cmd, *root, *engine]
          deny: [{pkg: github.com/reprise/reprise/internal/control, desc: *layout}]
        shard:
          files: [$all, &shard "!${config-path}/internal/shard/**", *engine]
          deny: [{pkg: github.com/reprise/reprise/internal/shard, desc: *layout}]
        mirror:
          files: [$all, &mirror "!${config-path}/internal/mirror/**", *engine]
          deny: [{pkg: github.com/reprise/reprise/internal/mirror, desc: *layout}]
        correct:
          files: [$all, &correct "!${config-path}/internal/correct/**", *cmd, *root, *engine, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/correct, desc: *layout}]
        why:
          files: [$all, &why "!${config-path}/internal/why/**", *cmd, *root, *engine]
          deny: [{pkg: github.com/reprise/reprise/internal/why, desc: *layout}]
        pipeline:
          files: [$all, &pipeline "!${config-path}/internal/pipeline/**", *why, *cmd, *root, *engine, *correct, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/pipeline, desc: *layout}]
        publish:
          files: [$all, &publish "!${config-path}/internal/publish/**", *cmd, *root, *engine, *correct, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/publish, desc: *layout}]
        effect:
          files: [$all, &effect "!${config-path}/internal/effect/**", *cmd, *root, *engine, *correct, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/effect, desc: *layout}]
        diff:
          files: [$all, &diff "!${config-path}/internal/diff/**",
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect]
          deny: [{pkg: github.com/reprise/reprise/internal/diff, desc: *layout}]
        source:
          files: [$all, &source "!${config-path}/internal/source/**", *why, *trial,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/source, desc: *layout}]
        view:
          files: [$all, &view "!${config-path}/internal/view/**", *why,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/view, desc: *layout}]
        store:
          files: [$all, &store "!${config-path}/internal/store/**", *why,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/store, desc: *layout}]
        exec:
          files: [$all, &exec "!${config-path}/internal/exec/**", *why,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store]
          deny: [{pkg: github.com/reprise/reprise/internal/exec, desc: *layout}]
        operator:
          files: [$all, &operator "!${config-path}/internal/operator/**", *why,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec, *query]
          deny: [{pkg: github.com/reprise/reprise/internal/operator, desc: *layout}]
        sql:
          files: [$all, &sql "!${config-path}/internal/sql/**", *why,
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/sql, desc: *layout}]
        state:
          files: [$all, &state "!${config-path}/internal/state/**", *why, *shard,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/state, desc: *layout}]
        connector:
          files: [$all, &connector "!${config-path}/connector/**", &blob "!${config-path}/internal/blob/**", *why, *reprisetest, *mirror,
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/connector, desc: *layout}]
        format:
          files: [$all, &format "!${config-path}/internal/format/**",
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/format, desc: *layout}]
        expr:
          files: [$all, &expr "!${config-path}/internal/expr/**", *why,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector]
          deny: [{pkg: github.com/reprise/reprise/internal/expr, desc: *layout}]
        function:
          files: [$all, &function "!${config-path}/internal/function/**", *reprisetest,
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/function, desc: *layout}]
        text:
          files: [$all, &text "!${config-path}/internal/text/**", *why,
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *function, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/text, desc: *layout}]
        vector:
          files: [$all, &vector "!${config-path}/vector/**", *why, *reprisetest,
                  *cmd, *infer, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *function, *text, *query, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/vector, desc: *layout}]
        secret:
          files: [$all, &secret "!${config-path}/internal/secret/**", *root, *query, *engine, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/secret, desc: *layout}]
        disk:
          files: [$all, &disk "!${config-path}/internal/disk/**", *reprisetest, *trial, *mirror,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *function, *text, *vector, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/disk, desc: *layout}]
        blob:
          files: [$all, *blob, *mirror, *cmd, *root, *engine, *store, *connector, *endpoint]
          deny: [{pkg: github.com/reprise/reprise/internal/blob, desc: *layout}]
        diag:
          files: [$all, &diag "!${config-path}/internal/diag/**", *why, *reprisetest, *shard,
                  *blob, *cmd, *infer, *cli, *console, *root, *engine, *control, *correct, *pipeline, *publish, *effect, *diff,
                  *source, *view, *store, *exec, *operator, *sql, *state, *connector, *format, *expr, *function, *text,
                  *vector, *query, *endpoint, *secret]
          deny: [{pkg: github.com/reprise/reprise/internal/diag, desc: *layout}]
        work:
          files: [$all, &work "!${config-path}/internal/work/**", *why, *shard, *mirror, *infer,
                  *cmd, *root, *engine, *control, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *function, *text, *vector, *query]
          deny: [{pkg: github.com/reprise/reprise/internal/work, desc: *layout}]
        codec:
          files: [$all, &codec "!${config-path}/internal/codec/**", *shard, *mirror,
                  *cmd, *root, *engine, *correct, *pipeline, *publish, *effect, *diff, *source, *view, *store, *exec,
                  *operator, *sql, *state, *connector, *format, *expr, *function, *text, *vector,
                  *disk, *blob, *diag, *work]
          deny: [{pkg: github.com/reprise/reprise/internal/codec, desc: *layout}]
        room:
          files: ["${config-path}/internal/room/**"]
          deny: [{pkg: github.com/reprise/reprise, desc: *layout}]

        # Packages that compute results touch no disk, network, wall clock or global randomness.
        pure:
          list-mode: lax
          files:
            - ${config-path}/internal/sql/**
            - ${config-path}/internal/exec/**
            - ${config-path}/internal/operator/**
            - ${config-path}/internal/expr/**
            - ${config-path}/internal/function/**
            - ${config-path}/internal/text/**
            - ${config-path}/vector/**
          allow: [net/netip, net/url]
          deny:
            - {pkg: os, desc: &outside this package touches no disk or network; let the caller pass the data in}
            - {pkg: io/ioutil, desc: *outside}
            - {pkg: path/filepath, desc: *outside}
            - {pkg: log, desc: *outside}
            - {pkg: net, desc: *outside}
            - {pkg: syscall, desc: *outside}
            - {pkg: golang.org/x/sys/unix, desc: *outside}
            - {pkg: github.com/cockroachdb/pebble, desc: *outside}
            - {pkg: github.com/reprise/reprise/internal/disk, desc: *outside}
            - {pkg: github.com/reprise/reprise/internal/blob, desc: *outside}
            - {pkg: crypto/rand, desc: &random results must not depend on global randomness; use a seeded generator}
            - {pkg: math/rand$, desc: *random}
            - {pkg: hash/maphash, desc: *random}
