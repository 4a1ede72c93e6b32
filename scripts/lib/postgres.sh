# shellcheck shell=bash
# The part of scripts/services that knows PostgreSQL. Its functions run in the instance's folder.

postgres_start() {
  local output as_owner=(env LC_ALL=C)
  mkdir -p postgres
  echo "$password" >postgres/password
  # PostgreSQL refuses to run as root.
  if [[ $EUID == 0 ]]; then
    has setpriv || fail "PostgreSQL refuses to run as root; install setpriv (util-linux), or run this as another user"
    chown nobody postgres postgres/password
    as_owner+=(setpriv --reuid "$(id -u nobody)" --regid "$(id -g nobody)" --clear-groups)
  fi
  if [[ ! -d postgres/data ]]; then
    output=$("${as_owner[@]}" "$postgres_programs/initdb" --pgdata "$folder/postgres/data" --no-sync --encoding UTF8 --locale C \
      --auth scram-sha-256 --username "$username" --pwfile "$folder/postgres/password" 2>&1) ||
      fail "PostgreSQL could not create its data folder: $output"
  fi
  # The process named in this file is gone, but PostgreSQL would take one that nobody has reaped yet for alive.
  rm -f postgres/data/postmaster.pid
  launch postgres "${as_owner[@]}" "$postgres_programs/postgres" -D "$folder/postgres/data" -p "$postgres_port" \
    -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c max_connections=200 -c timezone=UTC
}

postgres_ready() { grep -q 'ready to accept connections' postgres.log; }
