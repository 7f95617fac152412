# Example Prometheus alerts. They expect one scrape job per namespace, named flaneur or flaneur-*,
# that covers every worker of both roles. docs/runbook.md says what to do about each.
groups:
  - name: flaneur
    rules:
      - alert: FlaneurWorkerDown
        expr: up{job=~"flaneur.*"} == 0 or flaneur_healthy == 0
        for: 3m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} is down or making no progress; its /healthz says why."

      - alert: FlaneurIngestBehind
        expr: >
          histogram_quantile(0.5, sum by (job, le) (rate(flaneur_freshness_seconds_bucket[5m]))) > 10
        for: 10m
        labels: { severity: page }
        annotations:
          summary: Check-ins take over ten seconds to show in answers.

      - alert: FlaneurRecordsLost
        # After an outage there is no earlier sample to compare the count with, so the time is kept.
        expr: >
          max by (job) (delta(flaneur_stored{what="lost"}[1h])) > 0
          or time() - max by (job) (flaneur_last_loss_timestamp_seconds > 0) < 3600
        labels: { severity: page }
        annotations:
          summary: Kafka's retention removed records before they were read.

      - alert: FlaneurTopicReset
        expr: max by (job) (delta(flaneur_stored{what="resets"}[1h])) > 0
        labels: { severity: ticket }
        annotations:
          summary: A topic was recreated or cut short, and is being read from its start.

      - alert: FlaneurManyRejects
        expr: >
          sum by (job) (rate(flaneur_rejects_total[10m]))
          / sum by (job) (rate(flaneur_records_total[10m])) > 0.01
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: Over 1% of records are rejected; the rejects topic has the reasons.

      - alert: FlaneurQueriesFailing
        expr: >
          sum by (job) (rate(flaneur_queries_total{outcome=~"expired|internal"}[5m]))
          / sum by (job) (rate(flaneur_queries_total[5m])) > 0.01
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over 1% of queries expire or fail.

      - alert: FlaneurQueriesSlow
        expr: >
          histogram_quantile(0.99, sum by (job, le) (rate(flaneur_query_seconds_bucket[5m]))) > 0.25
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: The slowest 1% of queries take over 250 ms.

      - alert: FlaneurHitRateFell
        # The top of the recent interval is below the earlier one, and the fall is a tenth or more.
        expr: >
          max by (job) (flaneur_live_hit_rate{ranker="flaneur", window="recent", figure="high"})
          < max by (job) (flaneur_live_hit_rate{ranker="flaneur", window="before", figure="low"})
          and
          max by (job) (flaneur_live_hit_rate{ranker="flaneur", window="recent", figure="estimate"})
          < 0.9 *
          max by (job) (flaneur_live_hit_rate{ranker="flaneur", window="before", figure="estimate"})
        for: 1h
        labels: { severity: ticket }
        annotations:
          summary: The live hit rate is clearly below that of the two weeks before; see flaneur report.

      - alert: FlaneurModelStale
        expr: max by (job) (flaneur_model_age_seconds) > 50 * 3600
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: No retrain has gone live for two nights; see flaneur retrain --history.

      - alert: FlaneurNeverRetrained
        expr: >
          max by (job) (flaneur_model_version) == 0
          and max by (job) (flaneur_stored{what="checkins"}) > 0
        for: 50h
        labels: { severity: ticket }
        annotations:
          summary: There have been check-ins for two days, and no retrained model is live.

      - alert: FlaneurRedisNearlyFull
        expr: max by (job) (flaneur_redis_used_bytes / (flaneur_redis_limit_bytes > 0)) > 0.8
        for: 10m
        labels: { severity: page }
        annotations:
          summary: Redis is over 80% of its maxmemory. Ingest stops when it is full.

      - alert: FlaneurErasureStuck
        expr: max by (job) (flaneur_erasure_pending_seconds) > 3600
        labels: { severity: ticket }
        annotations:
          summary: An erased user's visits have been in Redis's journal for an hour.
