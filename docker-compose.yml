# Flaneur on one machine. Every port is published on loopback only.
name: flaneur

x-flaneur: &flaneur
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["flaneur:/var/lib/flaneur"]

x-worker: &worker
  <<: *flaneur
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    setup: { condition: service_completed_successfully }
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  env_file:
    - { path: .env, required: false }
  environment:
    FLANEUR_KAFKA: kafka:19092
    FLANEUR_REDIS: redis://redis:6379
    FLANEUR_HTTP_HOST: 0.0.0.0
    FLANEUR_HTTP_PORT: 6066
  # A worker that listens beyond its container's loopback needs a token: yours, or that of `setup`.
  entrypoint:
    - sh
    - -c
    - FLANEUR_HTTP_TOKEN=$${FLANEUR_HTTP_TOKEN:-$$(cat /var/lib/flaneur/token)} exec flaneur "$$@"
    - flaneur
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - from urllib.request import urlopen; urlopen("http://127.0.0.1:6066/healthz", timeout=4)
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "localhost:19092", --list]
      interval: 15s
      timeout: 15s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    command: >-
      redis-server --appendonly yes --auto-aof-rewrite-min-size 512mb --save ""
      --maxmemory-policy noeviction
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 1m

  # Makes the HTTP token, and compiles the kernels if the image's do not suit this processor.
  setup:
    <<: *flaneur
    entrypoint:
      - sh
      - -ec
      - |
        token=/var/lib/flaneur/token
        [ -s $$token ] || python -c 'import secrets; print(secrets.token_urlsafe())' > $$token
        flaneur compile

  ingest:
    <<: *worker
    command: [ingest]
    cpu_shares: 256

  serve:
    <<: *worker
    command: [serve]
    ports: ["127.0.0.1:6066:6066"]

  retrain:
    <<: *worker
    command:
      - retrain
      - --schedule=${RETRAIN_SCHEDULE:-0 3 * * *}
      - --timezone=${RETRAIN_TIMEZONE:-UTC}
    # Priority inside a container means nothing outside it; this lets queries come first.
    cpu_shares: 128
    healthcheck:
      test: [CMD, flaneur, retrain, --history]
      interval: 1m
      timeout: 30s

volumes:
  flaneur:
  kafka:
  redis:
