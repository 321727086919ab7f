# For `promtool test rules`. Member a serves for five minutes and then dies; b cannot take over.
rule_files: [../../../packaging/prometheus/alerts.yml]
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
  # The AMQP certificate has 10 days left, and its renewal is refused. Logins wait briefly on a, and for good on b.
  - interval: 1m
    input_series:
      - {series: 'baton_tls_expiry_seconds{instance="a", port="amqp"}', values: 864000-60x10}
      - {series: 'baton_tls_expiry_seconds{instance="a", port="admin"}', values: 8640000-60x10}
      - {series: 'baton_tls_reload_refused{instance="a", port="amqp"}', values: 1x10}
      - {series: 'baton_logins_waiting{instance="a"}', values: 0x4 2000 900 0x4}
      - {series: 'baton_logins_waiting{instance="b"}', values: 500x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: BatonCertificateExpiresNow, exp_alerts: []}
      - eval_time: 6m
        alertname: BatonCertificateExpiresSoon
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: amqp}
            exp_annotations: {summary: A certificate for the amqp port of a has under 14 days left.}
      - eval_time: 6m
        alertname: BatonCertificateNotReloaded
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, port: amqp}
            exp_annotations: {summary: "a refused new TLS files for its amqp port, and a restart would use them. Its log says why."}
      - eval_time: 6m
        alertname: BatonLoginsWait
        exp_alerts:
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: Logins keep waiting on b. Its log names the sources of wrong passwords.}
  # Member a serves, with a backup in sync that cannot take over and whose clock is an hour behind.
  - interval: 1m
    input_series:
      - {series: 'baton_serving{job="baton", instance="a"}', values: 1x10}
      - {series: 'baton_serving{job="baton", instance="b"}', values: 0x10}
      - {series: 'baton_backup_in_sync{job="baton", instance="a"}', values: 0x2 1x7}
      - {series: 'baton_backup_in_sync{job="baton", instance="b"}', values: 0x2 1x7}
      - {series: 'baton_backup_can_take_over{job="baton", instance="a"}', values: 0x10}
      - {series: 'baton_backup_can_take_over{job="baton", instance="b"}', values: 0x10}
      - {series: 'baton_clock_offset_seconds{job="baton", instance="a"}', values: -3600x10}
      - {series: 'baton_clock_offset_seconds{job="baton", instance="b"}', values: 3600x10}
    alert_rule_test:
      - {eval_time: 2m, alertname: BatonBackupCannotTakeOver, exp_alerts: []}
      - eval_time: 6m
        alertname: BatonBackupCannotTakeOver
        exp_alerts:
          - exp_labels: {severity: critical, job: baton, instance: a}
            exp_annotations: {summary: The backup of a cannot take over. `baton status` says why.}
      - eval_time: 6m
        alertname: BatonClocksDiffer
        exp_alerts:
          - exp_labels: {severity: warning, job: baton, instance: a}
            exp_annotations: {summary: The clocks of a and its backup differ.}
  - interval: 1m
    input_series:
      - {series: 'baton_queue_depth{job="baton", instance="a", queue="baton.unreadable"}', values: 0x2 1x5}
      - {series: 'baton_loop_longest_stall_seconds{job="baton", instance="a"}', values: 0.01x2 0.8x5}
    alert_rule_test:
      - {eval_time: 1m, alertname: BatonUnreadableMessages, exp_alerts: []}
      - {eval_time: 1m, alertname: BatonLoopStalls, exp_alerts: []}
      - eval_time: 5m
        alertname: BatonUnreadableMessages
        exp_alerts:
          - exp_labels: {severity: critical, job: baton, instance: a, queue: baton.unreadable}
            exp_annotations: {summary: baton has set aside stored messages that it could not decode.}
      - eval_time: 5m
        alertname: BatonLoopStalls
        exp_alerts:
          - exp_labels: {severity: warning, job: baton, instance: a}
            exp_annotations: {summary: a stalled for long enough to risk a failover.}
  # Of three members with min_copies = 2, b and c drop out of sync. A member that waits reports no copies.
  - interval: 1m
    input_series:
      - {series: 'baton_serving{job="baton", instance="a"}', values: 1x6}
      - {series: 'baton_serving{job="baton", instance="b"}', values: 0x6}
      - {series: 'baton_copies{job="baton", instance="a"}', values: 3 2 2 1x3}
      - {series: 'baton_copies{job="baton", instance="b"}', values: 3 0x5}
      - {series: 'baton_min_copies{job="baton", instance="a"}', values: 2x6}
      - {series: 'baton_min_copies{job="baton", instance="b"}', values: 2x6}
    alert_rule_test:
      - {eval_time: 2m, alertname: BatonTooFewCopies, exp_alerts: []}
      - eval_time: 4m
        alertname: BatonTooFewCopies
        exp_alerts:
          - exp_labels: {severity: critical, job: baton, instance: a}
            exp_annotations: {summary: "a holds sends back, since too few copies are in sync."}
  # The link between the sites breaks after five minutes. East has a spare, which never hears of the other site.
  - interval: 1m
    input_series:
      - {series: 'baton_site_connected{job="baton-east", instance="a", site="east"}', values: 1x5 0x4}
      - {series: 'baton_site_connected{job="baton-east", instance="spare", site="east"}', values: 0x10}
      - {series: 'baton_site_connected{job="baton-west", instance="b", site="west"}', values: 1x5 0x4}
      - {series: 'baton_site_lag_seconds{job="baton-east", instance="a", site="east"}', values: 0 45 0.1x3 60+60x4}
      - {series: 'baton_site_lag_seconds{job="baton-west", instance="b", site="west"}', values: 0 45 0.1x3 60+60x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: BatonStandbyBehind, exp_alerts: []}
      - {eval_time: 5m, alertname: BatonStandbyBehind, exp_alerts: []}
      - {eval_time: 7m, alertname: BatonSitesApart, exp_alerts: []}
      - eval_time: 8m
        alertname: BatonStandbyBehind
        exp_alerts:
          - exp_labels: {severity: warning, job: baton-east, site: east}
            exp_annotations: {summary: Site east sees the standby site more than 30 s behind.}
          - exp_labels: {severity: warning, job: baton-west, site: west}
            exp_annotations: {summary: Site west sees the standby site more than 30 s behind.}
      - eval_time: 8m
        alertname: BatonSitesApart
        exp_alerts:
          - exp_labels: {severity: warning, job: baton-east, site: east}
            exp_annotations: {summary: Site east has no link to the other site. `baton site status` says why.}
          - exp_labels: {severity: warning, job: baton-west, site: west}
            exp_annotations: {summary: Site west has no link to the other site. `baton site status` says why.}
  # West stands by, and is promoted after three minutes. East is then deposed, and follows west four minutes later.
  - interval: 1m
    input_series:
      - {series: 'up{job="baton-east", instance="a"}', values: 1x10}
      - {series: 'up{job="baton-west", instance="b"}', values: 1x10}
      - {series: 'baton_serving{job="baton-east", instance="a"}', values: 1x3 0x6}
      - {series: 'baton_serving{job="baton-west", instance="b"}', values: 0x3 1x6}
      - {series: 'baton_site_standby{job="baton-east", instance="a", site="east"}', values: 0x7 1x2}
      - {series: 'baton_site_standby{job="baton-west", instance="b", site="west"}', values: 1x3 0x6}
    alert_rule_test:
      - {eval_time: 3m, alertname: BatonNotServing, exp_alerts: []}
      - eval_time: 6m
        alertname: BatonNotServing
        exp_alerts:
          - exp_labels: {severity: critical, job: baton-east}
            exp_annotations: {summary: No member of baton-east serves. `baton status` says why.}
      - {eval_time: 9m, alertname: BatonNotServing, exp_alerts: []}
