# shellcheck shell=bash
# The part of scripts/services that knows Kafka. Its functions run in the instance's folder.

# The optimising compiler would take more of a small machine than it gives back during a test.
kafka_java=(java -Xms256m -Xmx768m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Djava.net.preferIPv4Stack=true
  -Dorg.slf4j.simpleLogger.showDateTime=true -Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS
  -Dorg.slf4j.simpleLogger.defaultLogLevel=warn -Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info
  -cp "$kafka_jars/*")

kafka_certificates() {
  local name request=(openssl req -newkey rsa:2048 -nodes)
  "${request[@]}" -x509 -days 365 -subj /CN=reprise-test-authority -keyout ca.key -out ca.pem
  for name in broker client; do
    "${request[@]}" -subj "/CN=$name" -keyout $name.key -out $name.csr
    openssl x509 -req -days 365 -in $name.csr -CA ca.pem -CAkey ca.key -CAcreateserial -out $name.pem \
      -extfile <(echo subjectAltName=IP:127.0.0.1,DNS:localhost)
  done
  cat broker.key broker.pem >broker-keystore.pem
}

kafka_properties() {
  local listener security=org.apache.kafka.common.security host=//127.0.0.1
  local listeners=PLAINTEXT:$host:$kafka_port,TLS:$host:$tls_port,MUTUAL:$host:$mutual_tls_port
  listeners+=,SASL:$host:$sasl_port,SASLTLS:$host:$sasl_tls_port
  cat <<PROPERTIES
process.roles=broker,controller
node.id=1
log.dirs=$folder/kafka
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
listeners=$listeners,CONTROLLER:$host:$controller_port
advertised.listeners=$listeners
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,TLS:SSL,MUTUAL:SSL,SASL:SASL_PLAINTEXT,SASLTLS:SASL_SSL
num.network.threads=2
num.io.threads=4
broker.heartbeat.interval.ms=500

auto.create.topics.enable=true
num.partitions=4
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0

# Tests wait for compaction, retention and expired transactions. They also write old record times.
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=8388608
log.initial.task.delay.ms=500
log.retention.check.interval.ms=500
log.retention.ms=-1
log.segment.delete.delay.ms=1000
transaction.abort.timed.out.transaction.cleanup.interval.ms=500

ssl.keystore.type=PEM
ssl.keystore.location=$folder/broker-keystore.pem
ssl.truststore.type=PEM
ssl.truststore.location=$folder/ca.pem
listener.name.mutual.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
PROPERTIES
  for listener in listener.name.{sasl,sasltls}; do
    cat <<PROPERTIES
$listener.plain.sasl.jaas.config=$security.plain.PlainLoginModule required user_$username="$password";
$listener.scram-sha-256.sasl.jaas.config=$security.scram.ScramLoginModule required;
$listener.scram-sha-512.sasl.jaas.config=$security.scram.ScramLoginModule required;
$listener.oauthbearer.sasl.jaas.config=$security.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";
PROPERTIES
  done
}

kafka_start() {
  local output
  if [[ ! -f kafka/meta.properties ]]; then
    output=$(kafka_certificates 2>&1) || fail "OpenSSL could not make Kafka's certificates: $output"
    kafka_properties >kafka.properties
    output=$("${kafka_java[@]}" kafka.tools.StorageTool format --config kafka.properties \
      --cluster-id "$(openssl rand -hex 10)AA" \
      --add-scram "SCRAM-SHA-256=[name=$username,password=$password]" \
      --add-scram "SCRAM-SHA-512=[name=$username,password=$password]" 2>&1) ||
      fail "Kafka, which needs Java 17 or later, could not format its storage: $output"
  fi
  launch kafka "${kafka_java[@]}" kafka.Kafka "$folder/kafka.properties"
}

kafka_ready() { grep -q 'Kafka Server started' kafka.log; }

kafka_secure() {
  [[ -O $folder/settings ]] || fail "the servers are not up; run: scripts/services up"
  source "$folder/settings"
  cat <<VARIABLES
KAFKA_TLS=127.0.0.1:$tls_port
KAFKA_MUTUAL_TLS=127.0.0.1:$mutual_tls_port
KAFKA_SASL=127.0.0.1:$sasl_port
KAFKA_SASL_TLS=127.0.0.1:$sasl_tls_port
KAFKA_CA_FILE=$folder/ca.pem
KAFKA_CERT_FILE=$folder/client.pem
KAFKA_KEY_FILE=$folder/client.key
KAFKA_USERNAME=$username
KAFKA_PASSWORD=$password
VARIABLES
}
