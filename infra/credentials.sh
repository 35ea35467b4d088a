#!/bin/sh
# In the current folder, adds the passwords that docker-compose.yml needs to .env, and writes a client's to client.env.
# The Kafka login that acts only by tokens goes to token-only.env.
# A password that is there stays: the database knows it.
set -eu
umask 077

touch .env client.env token-only.env
chmod 600 .env client.env token-only.env
[ -z "$(tail -c 1 .env)" ] || echo >>.env

value() { sed -n "s/^$1=//p" .env | tail -n 1 | tr -d "\"'\r" | grep . || echo "${2:-}"; }

for name in ADMIN_TOKEN DATABASE_PASSWORD KAFKA_BROKER_PASSWORD KAFKA_SERVICES_PASSWORD KAFKA_CLIENT_PASSWORD \
    KAFKA_TOKEN_ONLY_PASSWORD KAFKA_AGENT_PASSWORD MQ_PASSWORD MAIL_PASSWORD; do
    [ -n "$(value $name)" ] || echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done

# With the shell's own printf, which shows in no list of processes.
printf 'export NIGHTRUN_%s\n' \
    "URL=http://127.0.0.1:$(value API_PORT 7420)" \
    "TOKEN=$(value ADMIN_TOKEN)" \
    "KAFKA_BOOTSTRAP=127.0.0.1:$(value KAFKA_PORT 9092)" \
    KAFKA_USERNAME=client \
    "KAFKA_PASSWORD=$(value KAFKA_CLIENT_PASSWORD)" >client.env
printf 'export NIGHTRUN_%s\n' \
    "KAFKA_BOOTSTRAP=127.0.0.1:$(value KAFKA_PORT 9092)" \
    KAFKA_TOKEN_ONLY=true \
    KAFKA_USERNAME=token-only \
    "KAFKA_PASSWORD=$(value KAFKA_TOKEN_ONLY_PASSWORD)" >token-only.env

echo "The passwords are in .env. To use the CLI or the client library: . ./client.env"
