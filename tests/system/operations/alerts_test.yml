# For `promtool test rules`. Member a serves for five minutes and then dies; b cannot take over.
rule_files: [../../../config/prometheus/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="baton", instance="a"}', values: 1x5 0x5}
      - {series: 'up{job="baton", instance="b"}', values: 1x11}
      - {series: 'up{job="baton-gone", instance="c"}', values: 1x5 0x5}
      - {series: 'baton_serving{job="baton", instance="a"}', values: 1x5 stale}
      - {series: 'baton_serving{job="baton", instance="b"}', values: 0x11}
      - {series: 'baton_serving{job="baton-gone", instance="c"}', values: 1x5 stale}
      - {series: 'baton_backup_in_sync{job="baton", instance="a"}', values: 0x5 stale}
      - {series: 'baton_backup_in_sync{job="baton", instance="b"}', values: 0x11}
    alert_rule_test:
      - {eval_time: 4m, alertname: BatonNotServing, exp_alerts: []}
      - eval_time: 5m
        alertname: BatonSingleCopy
        exp_alerts:
          - exp_labels: {severity: warning, job: baton, instance: a}
            exp_annotations: {summary: a has no backup in sync.}
      - eval_time: 8m
        alertname: BatonNotServing
        exp_alerts:
          - exp_labels: {severity: critical, job: baton}
            exp_annotations: {summary: No member of baton serves. `baton status` says why.}
          - exp_labels: {severity: critical, job: baton-gone}
            exp_annotations: {summary: No member of baton-gone serves. `baton status` says why.}
