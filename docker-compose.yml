# `make credentials` writes the passwords that this reads into .env. See docs/guides/deployment.md.

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The one driver with a limit that both Docker and Podman have. Podman keeps a single file.
  logging:
    driver: json-file
    options: {max-size: 20m, max-file: "5"}

x-nightrun: &nightrun
  <<: *confined
  # Built once, by kafka. With a build of its own, cli would miss upgrades, and log that build into a backup.
  image: localhost/nightrun
  pull_policy: never
  user: nightrun
  init: true
  networks: [default, database]

# No word of a check may hold a space: Podman 4 splits it there.
x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 12
  start_period: 2m

x-ready: &ready
  <<: *patience
  test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:7421/ready"]

x-probes: &probes
  NIGHTRUN_HEALTH_LISTEN: 127.0.0.1
  NIGHTRUN_HEALTH_PORT: "7421"

x-servers: &servers
  NIGHTRUN_DATABASE_URL: postgresql://nightrun:${DATABASE_PASSWORD:?run make credentials}@postgres:5432/nightrun
  NIGHTRUN_KAFKA_BOOTSTRAP: kafka:29092
  NIGHTRUN_KAFKA_USERNAME: services
  NIGHTRUN_KAFKA_PASSWORD: ${KAFKA_SERVICES_PASSWORD:?run make credentials}

x-agents-at: &agents-at
  NIGHTRUN_AGENTS_AT: ${AGENTS_HOST:-127.0.0.1}:${AGENTS_PORT:-9093}

# Off unless TLS_AT is set. The port is published in docker-compose.override.yml.
x-tls: &tls
  NIGHTRUN_TLS_AT: ${TLS_AT:-}
  NIGHTRUN_TLS_CERT: ${TLS_CERT:-}
  NIGHTRUN_TLS_KEY: ${TLS_KEY:-}
  NIGHTRUN_TLS_CA: ${TLS_CA:-}

x-settings: &settings
  <<: [*servers, *probes]
  NIGHTRUN_ZONE: ${NIGHTRUN_ZONE:-UTC}
  NIGHTRUN_KEEP_HISTORY: ${NIGHTRUN_KEEP_HISTORY:-}

x-admin: &admin
  NIGHTRUN_URL: http://gateway:7420
  NIGHTRUN_TOKEN: ${ADMIN_TOKEN:?run make credentials}

x-service: &service
  <<: *nightrun
  environment: *settings
  healthcheck: *ready
  depends_on:
    postgres: {condition: service_healthy}
    # It is healthy once it has applied the migrations and made the topics.
    kafka: {condition: service_healthy}

services:
  postgres:
    <<: *confined
    image: postgres:17-bookworm
    user: postgres
    environment:
      POSTGRES_USER: nightrun
      POSTGRES_DB: nightrun
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?run make credentials}
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --auth-host=scram-sha-256
    networks: [database]
    volumes: ["postgres:/var/lib/postgresql/data"]
    shm_size: 256mb
    stop_grace_period: 1m
    healthcheck:
      <<: *patience
      # By TCP, because the server that sets the database up listens on a socket only.
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, nightrun]

  kafka:
    <<: *nightrun
    build: {context: ., dockerfile: infra/Dockerfile}
    command: [nightrun, serve, kafka]
    environment:
      <<: [*servers, *agents-at, *probes]
      NIGHTRUN_BROKER_FOLDER: /var/lib/nightrun/kafka
      NIGHTRUN_BROKER_LISTEN: 0.0.0.0
      NIGHTRUN_BROKER_CONTROLLER: 127.0.0.1:29091
      NIGHTRUN_BROKER_PUBLISHED: 127.0.0.1:${KAFKA_PORT:-9092}
      NIGHTRUN_BROKER_PASSWORD: ${KAFKA_BROKER_PASSWORD:?run make credentials}
      NIGHTRUN_CLIENT_PASSWORD: ${KAFKA_CLIENT_PASSWORD:?run make credentials}
      NIGHTRUN_TOKEN_ONLY_PASSWORD: ${KAFKA_TOKEN_ONLY_PASSWORD:-}
      NIGHTRUN_AGENT_PASSWORD: ${KAFKA_AGENT_PASSWORD:?run make credentials}
    ports:
      - 127.0.0.1:${KAFKA_PORT:-9092}:${KAFKA_PORT:-9092}
      - ${AGENTS_LISTEN:-127.0.0.1}:${AGENTS_PORT:-9093}:${AGENTS_PORT:-9093}
    volumes: ["kafka:/var/lib/nightrun"]
    stop_grace_period: 1m
    healthcheck: *ready
    depends_on:
      postgres: {condition: service_healthy}

  gateway:
    <<: *service
    command: [nightrun, serve, gateway]
    environment:
      <<: [*settings, *tls]
      NIGHTRUN_TLS_LISTEN: 0.0.0.0
      NIGHTRUN_LISTEN: 0.0.0.0
      NIGHTRUN_PORT: "7420"
      NIGHTRUN_LOGS_IN_KAFKA: 24MiB
      NIGHTRUN_ADMIN_TOKEN: ${ADMIN_TOKEN:?run make credentials}
      NIGHTRUN_OIDC_ISSUER: ${NIGHTRUN_OIDC_ISSUER:-}
      NIGHTRUN_OIDC_CLIENT_ID: ${NIGHTRUN_OIDC_CLIENT_ID:-}
      NIGHTRUN_OIDC_CLIENT_SECRET: ${NIGHTRUN_OIDC_CLIENT_SECRET:-}
      NIGHTRUN_OIDC_GROUPS: ${NIGHTRUN_OIDC_GROUPS:-}
      NIGHTRUN_OIDC_GROUPS_CLAIM: ${NIGHTRUN_OIDC_GROUPS_CLAIM:-}
      NIGHTRUN_OIDC_SCOPES: ${NIGHTRUN_OIDC_SCOPES:-}
    ports: ["127.0.0.1:${API_PORT:-7420}:7420"]

  calendar:
    <<: *service
    command: [nightrun, serve, calendar]

  dependencies:
    <<: *service
    command: [nightrun, serve, dependencies]

  locks:
    <<: *service
    command: [nightrun, serve, locks]

  notifier:
    <<: *service
    command: [nightrun, serve, notifier]
    environment:
      <<: *settings
      NIGHTRUN_PUBLIC_URL: ${NIGHTRUN_PUBLIC_URL:-http://127.0.0.1:${API_PORT:-7420}}
      MQ_PASSWORD: ${MQ_PASSWORD:?run make credentials}

  # Its jobs end with its container, so an executor that crashes is started again inside it.
  executor:
    <<: *nightrun
    command: [python, -m, nightrun_infra.respawn, nightrun, serve, executor]
    environment:
      <<: *probes
      NIGHTRUN_KAFKA_BOOTSTRAP: kafka:29092
      NIGHTRUN_KAFKA_USERNAME: agent.localhost
      NIGHTRUN_KAFKA_PASSWORD: ${KAFKA_AGENT_PASSWORD:?run make credentials}
      NIGHTRUN_URL: http://gateway:7420
      NIGHTRUN_SPOOL: /var/lib/nightrun/spool
      NIGHTRUN_SLOTS: ${NIGHTRUN_SLOTS:-}
      NIGHTRUN_KEEP_OUTPUT: ${NIGHTRUN_KEEP_OUTPUT:-}
      NIGHTRUN_MAX_OUTPUT: ${NIGHTRUN_MAX_OUTPUT:-}
      NIGHTRUN_DISK_RESERVE: ${NIGHTRUN_DISK_RESERVE:-}
      NIGHTRUN_SHELL: ${NIGHTRUN_SHELL:-}
      NIGHTRUN_PROFILE: ${NIGHTRUN_PROFILE:-}
      NIGHTRUN_DRAIN: 10m
    stop_grace_period: 10m30s
    networks: [default]
    volumes: ["executor:/var/lib/nightrun"]
    healthcheck: *ready
    # So that they are still up while it drains.
    depends_on:
      gateway: {condition: service_healthy}
      dependencies: {condition: service_healthy}
      locks: {condition: service_healthy}

  # docker compose run --rm -T cli add-agent NAME
  cli:
    <<: *nightrun
    profiles: [cli]
    entrypoint: [nightrun]
    restart: "no"
    # What it prints may be a password.
    logging: {driver: none}
    environment:
      <<: [*servers, *agents-at, *tls, *admin]
      NIGHTRUN_ZONE: ${NIGHTRUN_ZONE:-UTC}
      NIGHTRUN_KEEP_HISTORY: ${NIGHTRUN_KEEP_HISTORY:-}

  # docker compose run --rm demo
  demo:
    <<: *nightrun
    profiles: [cli]
    command: [nightrun, demo, /var/lib/nightrun/example]
    restart: "no"
    environment: *admin
    networks: [default]
    # Where the jobs find the example's scripts.
    volumes: ["executor:/var/lib/nightrun"]
    depends_on:
      calendar: {condition: service_healthy}
      notifier: {condition: service_healthy}
      executor: {condition: service_healthy}

  activemq:
    <<: *confined
    profiles: [channels]
    build: {context: ., dockerfile: infra/activemq.Dockerfile}
    user: activemq
    environment:
      ACTIVEMQ_CONNECTION_USER: nightrun
      ACTIVEMQ_CONNECTION_PASSWORD: ${MQ_PASSWORD:?run make credentials}
      ACTIVEMQ_WEB_USER: admin
      ACTIVEMQ_WEB_PASSWORD: ${MQ_PASSWORD:?run make credentials}
    ports: ["127.0.0.1:61616:61616", "127.0.0.1:61613:61613"]
    volumes: ["activemq:/opt/apache-activemq/data"]
    healthcheck:
      <<: *patience
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/61613"]

  mail:
    <<: *confined
    profiles: [channels]
    image: axllent/mailpit:v1.31.3
    user: nobody
    environment:
      MP_UI_AUTH: nightrun:${MAIL_PASSWORD:?run make credentials}
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *patience
      test: [CMD, /mailpit, readyz]

networks:
  default: {}
  # Jobs cannot reach it.
  database: {internal: true}

volumes:
  postgres: {}
  kafka: {}
  executor: {}
  activemq: {}
