# Run with: promtool test rules deploy/alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: a Redis with no limit is never nearly full
    interval: 1m
    input_series:
      - { series: 'flaneur_redis_used_bytes{job="flaneur-limited"}', values: 90x20 }
      - { series: 'flaneur_redis_limit_bytes{job="flaneur-limited"}', values: 100x20 }
      - { series: 'flaneur_redis_used_bytes{job="flaneur-unlimited"}', values: 90x20 }
      - { series: 'flaneur_redis_limit_bytes{job="flaneur-unlimited"}', values: 0x20 }
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="FlaneurRedisNearlyFull", job="flaneur-limited"}', value: 1 }

  - name: new losses page, and old ones do not
    interval: 1m
    input_series:
      - { series: 'flaneur_stored{job="flaneur-new", what="lost"}', values: 0x10 7x10 }
      - { series: 'flaneur_stored{job="flaneur-old", what="lost"}', values: 7x20 }
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - { labels: '{alertname="FlaneurRecordsLost", job="flaneur-new"}', value: 1 }

  - name: a loss pages when its count is the first sample after an outage
    interval: 1m
    input_series:
      - { series: 'flaneur_stored{job="flaneur", what="lost"}', values: 0x10 _x180 7x100 }
      - { series: 'flaneur_last_loss_timestamp_seconds{job="flaneur"}', values: 0x10 _x180 11400x100 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 200m
        exp_samples:
          - { labels: '{alertname="FlaneurRecordsLost"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 280m
        exp_samples: []

  - name: steady erasures are not a stuck one
    interval: 1m
    input_series:
      - { series: 'flaneur_erasure_pending_seconds{job="flaneur-steady"}', values: 6x90 }
      - { series: 'flaneur_erasure_pending_seconds{job="flaneur-stuck"}', values: 0+60x90 }
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - { labels: '{alertname="FlaneurErasureStuck", job="flaneur-stuck"}', value: 1 }

  - name: a clear fall in the hit rate alerts, and a noisy, slight, brief or first one does not
    interval: 5m
    input_series:
      - { series: 'flaneur_live_hit_rate{job="flaneur-fell", ranker="flaneur", window="before", figure="estimate"}', values: 0.3x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-fell", ranker="flaneur", window="before", figure="low"}', values: 0.29x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-fell", ranker="flaneur", window="recent", figure="estimate"}', values: 0.2x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-fell", ranker="flaneur", window="recent", figure="high"}', values: 0.23x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-noisy", ranker="flaneur", window="before", figure="estimate"}', values: 0.3x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-noisy", ranker="flaneur", window="before", figure="low"}', values: 0.29x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-noisy", ranker="flaneur", window="recent", figure="estimate"}', values: 0.2x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-noisy", ranker="flaneur", window="recent", figure="high"}', values: 0.35x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-slight", ranker="flaneur", window="before", figure="estimate"}', values: 0.3x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-slight", ranker="flaneur", window="before", figure="low"}', values: 0.29x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-slight", ranker="flaneur", window="recent", figure="estimate"}', values: 0.28x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-slight", ranker="flaneur", window="recent", figure="high"}', values: 0.285x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-brief", ranker="flaneur", window="before", figure="estimate"}', values: 0.3x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-brief", ranker="flaneur", window="before", figure="low"}', values: 0.29x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-brief", ranker="flaneur", window="recent", figure="estimate"}', values: 0.2x6 0.3x14 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-brief", ranker="flaneur", window="recent", figure="high"}', values: 0.23x6 0.33x14 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-first", ranker="flaneur", window="recent", figure="estimate"}', values: 0.01x20 }
      - { series: 'flaneur_live_hit_rate{job="flaneur-first", ranker="flaneur", window="recent", figure="high"}', values: 0.02x20 }
    promql_expr_test:
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples: []
      - expr: count by (job, alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - { labels: '{alertname="FlaneurHitRateFell", job="flaneur-fell"}', value: 1 }
