# shellcheck shell=bash
# The part of scripts/services that finds and installs programs.

kafka_version=4.4.0
kafka_jars=${XDG_CACHE_HOME:-$HOME/.cache}/reprise/kafka-$kafka_version
avro_version=1.12.0
avro_jars=${kafka_jars%/*}/avro-$avro_version
seaweedfs_version=4.18
weed=${kafka_jars%/*}/weed-$seaweedfs_version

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
  has curl || echo curl
  has openssl || echo openssl
  has ps || echo procps
}

apt_as_root() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  [[ $EUID == 0 ]] || as_root=(sudo -n "${as_root[@]}")
  has apt-get && has "${as_root[0]}" || return
  "${as_root[@]}" apt-get -qq "$@"
}

install_with_apt() {
  apt_as_root update && echo "Installing $*." && apt_as_root install -y --no-install-recommends "$@"
}

# The package is only unpacked, since installing it would start a Prometheus server. Older systems have no package of promtool alone.
install_promtool() {
  local work
  promtool=$(command -v promtool) && return
  promtool=${kafka_jars%/*}/promtool
  [[ ! -x $promtool ]] || return 0
  mkdir -p "${promtool%/*}"
  work=$(mktemp -d "$promtool.XXXXXX")
  apt-cache show prometheus &>/dev/null || apt_as_root update || true
  (cd "$work" && { apt-get -qq download promtool 2>/dev/null || apt-get -qq download prometheus; } && dpkg-deb -x ./*.deb . && mv usr/bin/promtool "$promtool") || true
  rm -rf "$work"
  [[ -x $promtool ]] || fail "promtool could not be fetched; install Prometheus, and put it on the PATH"
}

# fetch_jars FOLDER GROUP:ARTIFACT:VERSION... fills a folder with libraries and all that they need, unless it exists.
fetch_jars() {
  local jars=$1 work library group artifact version
  shift
  [[ ! -d $jars ]] || return 0
  echo "Fetching ${jars##*/} into $jars."
  mkdir -p "${jars%/*}"
  work=$(mktemp -d "$jars.XXXXXX")
  {
    echo '<project><modelVersion>4.0.0</modelVersion><groupId>reprise</groupId><artifactId>services</artifactId><version>1</version><dependencies>'
    for library; do
      IFS=: read -r group artifact version <<<"$library"
      echo "<dependency><groupId>$group</groupId><artifactId>$artifact</artifactId><version>$version</version></dependency>"
    done
    echo '</dependencies></project>'
  } >"$work/pom.xml"
  if ! mvn -B -q -f "$work/pom.xml" dependency:copy-dependencies -DoutputDirectory="$work/jars"; then
    rm -rf "$work"
    fail "Maven could not fetch ${jars##*/}; check that Maven Central, or your mirror of it, can be reached"
  fi
  [[ -d $jars ]] || mv "$work/jars" "$jars"
  rm -rf "$work"
}

install_avro() {
  [[ -d $avro_jars ]] || has mvn || install_with_apt maven || fail "Avro's reference library needs Java 17 or later, and Maven"
  fetch_jars "$avro_jars" org.apache.avro:avro:$avro_version org.xerial.snappy:snappy-java:1.1.10.7 com.github.luben:zstd-jni:1.5.7-17 org.slf4j:slf4j-nop:2.0.13
}

# fetch_from_conda FOLDER PACKAGE=VERSION...
fetch_from_conda() {
  local conda
  conda=$(command -v micromamba || command -v mamba || command -v conda) || { echo "$2 is fetched from conda-forge, which needs micromamba" && return 1; }
  "$conda" create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

install_seaweedfs() {
  local work
  [[ ! -x $weed ]] || return 0
  has weed && weed=$(command -v weed) && return
  echo "Fetching SeaweedFS into $weed."
  mkdir -p "${weed%/*}"
  work=$(mktemp -d "$weed.XXXXXX")
  fetch_from_conda "$work/env" "seaweedfs=$seaweedfs_version" && mv "$work/env/bin/weed" "$weed" || true
  rm -rf "$work"
  [[ -x $weed ]] || fail "SeaweedFS could not be fetched; check that conda-forge can be reached, or put its weed on the PATH"
}

# Prints the browser's path.
find_chromium() {
  command -v "${CHROMIUM:-chromium}" || command -v google-chrome
}

install_chromium() {
  find_chromium >/dev/null || install_with_apt chromium || fail "the console's test needs Chromium or Chrome; install one, and set CHROMIUM to its path"
}

install_qemu() {
  has "qemu-$1" || install_with_apt qemu-user || fail "comparing processors needs Linux, and qemu-$1 from the package qemu-user"
}

install_programs() {
  local missing
  missing=$(missing_packages | xargs)
  if [[ $missing ]] && ! install_with_apt $missing; then
    fail "the servers need programs that could not be installed
  Debian, Ubuntu:  sudo apt-get install $missing
  macOS:           brew install openjdk maven postgresql@17 kcat
  elsewhere:       Java 17 or later, Maven, PostgreSQL 15 or later, kcat, curl and OpenSSL"
  fi
  find_postgres || fail "PostgreSQL's initdb is not on the PATH"
  fetch_jars "$kafka_jars" org.apache.kafka:kafka_2.13:$kafka_version org.slf4j:slf4j-simple:1.7.36
  install_seaweedfs
}
