# shellcheck shell=bash
# The part of scripts/services that finds and installs programs.

kafka_version=4.4.0
kafka_jars=${XDG_CACHE_HOME:-$HOME/.cache}/reprise/kafka-$kafka_version

has() { command -v "$1" >/dev/null; }

# Debian and Homebrew keep PostgreSQL's server programs off the PATH.
find_postgres() {
  local candidate
  for candidate in "$(command -v initdb)" /usr/lib/postgresql/*/bin/initdb {/opt/homebrew,/usr/local}/opt/postgresql*/bin/initdb; do
    [[ -x $candidate ]] && postgres_programs=${candidate%/*} && return
  done
}

# Prints the Debian names of the packages that are missing.
missing_packages() {
  has java || echo default-jre-headless
  [[ -d $kafka_jars ]] || has mvn || echo maven
  find_postgres || echo postgresql
  has psql || echo postgresql-client
  has kcat || echo kcat
  has openssl || echo openssl
  has ps || echo procps
}

install_with_apt() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo -n "${as_root[@]}")
  has apt-get && has "${as_root[0]}" || return
  echo "Installing $*."
  "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -qq -y --no-install-recommends "$@"
}

install_kafka() {
  local work
  echo "Fetching Kafka $kafka_version into $kafka_jars."
  mkdir -p "${kafka_jars%/*}"
  work=$(mktemp -d "$kafka_jars.XXXXXX")
  cat >"$work/pom.xml" <<POM
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>reprise</groupId><artifactId>services</artifactId><version>1</version>
  <dependencies>
    <dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>$kafka_version</version></dependency>
    <dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
  </dependencies>
</project>
POM
  if ! mvn -B -q -f "$work/pom.xml" dependency:copy-dependencies -DoutputDirectory="$work/jars"; then
    rm -rf "$work"
    fail "Maven could not fetch Kafka; check that Maven Central, or your mirror of it, can be reached"
  fi
  [[ -d $kafka_jars ]] || mv "$work/jars" "$kafka_jars"
  rm -rf "$work"
}

install_programs() {
  local missing
  missing=$(missing_packages | xargs)
  if [[ $missing ]] && ! install_with_apt $missing; then
    fail "the servers need programs that could not be installed
  Debian, Ubuntu:  sudo apt-get install $missing
  macOS:           brew install openjdk maven postgresql@17 kcat
  elsewhere:       Java 17 or later, Maven, PostgreSQL 15 or later, kcat and OpenSSL"
  fi
  find_postgres || fail "PostgreSQL's initdb is not on the PATH"
  [[ -d $kafka_jars ]] || install_kafka
}
