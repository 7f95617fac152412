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
