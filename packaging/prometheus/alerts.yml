# Alert rules for Prometheus. They assume that each group is scraped as one job, whose name starts with "baton".
# Give each of two sites its own job: a standby in the same job would silence BatonNotServing for the serving site.
groups:
  - name: baton
    rules:
      - alert: BatonMemberDown
        expr: up{job=~"baton.*"} == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not answer."}
      - alert: BatonNotServing
        expr: (max by (job) (baton_serving) or 0 * max by (job) (up{job=~"baton.*"})) == 0
          unless max by (job) (baton_site_standby) == 1
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "No member of {{ $labels.job }} serves. `baton status` says why."}
      - alert: BatonSingleCopy
        expr: baton_backup_in_sync == 0 and baton_serving == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has no backup in sync."}
      - alert: BatonTooFewCopies
        expr: baton_copies < baton_min_copies and baton_serving == 1
        for: 30s
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} holds sends back, since too few copies are in sync."}
      - alert: BatonStandbyBehind
        expr: max by (job, site) (baton_site_lag_seconds) > 30
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Site {{ $labels.site }} sees the standby site more than 30 s behind."}
      - alert: BatonSitesApart
        expr: max by (job, site) (baton_site_connected) == 0
        for: 2m
        labels: {severity: warning}
        annotations: {summary: "Site {{ $labels.site }} has no link to the other site. `baton site status` says why."}
      - alert: BatonBackupCannotTakeOver
        expr: baton_backup_can_take_over == 0 and baton_backup_in_sync == 1 and baton_serving == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "The backup of {{ $labels.instance }} cannot take over. `baton status` says why."}
      - alert: BatonClocksDiffer
        expr: abs(baton_clock_offset_seconds) > 2 and baton_serving == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The clocks of {{ $labels.instance }} and its backup differ."}
      - alert: BatonZooKeeperAway
        expr: baton_zookeeper_connected == 0
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} cannot reach ZooKeeper, so it cannot take over."}
      - alert: BatonNeedsAnOperator
        expr: baton_warning == 1
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "`baton status` on {{ $labels.instance }} has a warning."}
      - alert: BatonFailsOverOften
        expr: sum by (job) (increase(baton_failovers_total[30m])) > 2
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.job }} keeps failing over."}
      - alert: BatonSlowCommits
        expr: histogram_quantile(0.99, rate(baton_commit_latency_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Commits on {{ $labels.instance }} are slow. Compare both members' sync latency."}
      - alert: BatonDiskFilling
        expr: baton_disk_free_bytes / baton_disk_capacity_bytes < 0.15
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The journal's disk on {{ $labels.instance }} is nearly full."}
      - alert: BatonProducersHeldBack
        expr: baton_disk_full == 1 or baton_queue_full == 1 or baton_gateway_full == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.job }} holds producers back. {{ $labels.queue }}{{ $labels.gateway }}"}
      - alert: BatonQueueStuck
        expr: baton_queue_oldest_age_seconds{queue!~"DLQ|ExpiryQueue"} > 900 and baton_queue_paused == 0
          unless on (job, queue) label_replace(baton_problem{kind="consumer-stuck"}, "queue", "$1", "subject", "(.*)")
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.queue }} holds a message that is over 15 minutes old."}
      - alert: BatonTransactionUndecided
        expr: baton_prepared_transactions_oldest_age_seconds > 600
        labels: {severity: warning}
        annotations: {summary: "An XA transaction on {{ $labels.job }} has been prepared for over 10 minutes. See `baton transaction list`."}
      - alert: BatonDeadLetters
        expr: increase(baton_queue_dead_lettered_total[15m]) > 0
        labels: {severity: info}
        annotations: {summary: "{{ $labels.queue }} has given up on messages."}
      - alert: BatonUnreadableMessages
        expr: baton_queue_depth{queue="baton.unreadable"} > 0
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.job }} has set aside stored messages that it could not decode."}
      - alert: BatonLoopStalls
        expr: baton_loop_longest_stall_seconds > 0.5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} stalled for long enough to risk a failover."}
      - alert: BatonGatewayBehind
        expr: baton_gateway_oldest_age_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations: {summary: "Gateway {{ $labels.gateway }} is over 5 minutes behind."}
      - alert: BatonWrongPeer
        expr: rate(baton_refused_identities_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Links of {{ $labels.instance }} keep reaching the wrong broker. Its log names both."}
      - alert: BatonCertificateExpiresSoon
        expr: baton_tls_expiry_seconds < 14 * 86400
        labels: {severity: warning}
        annotations: {summary: "A certificate for the {{ $labels.port }} port of {{ $labels.instance }} has under 14 days left."}
      - alert: BatonCertificateExpiresNow
        expr: baton_tls_expiry_seconds < 86400
        labels: {severity: critical}
        annotations: {summary: "A certificate for the {{ $labels.port }} port of {{ $labels.instance }} has under a day left, or has expired."}
      - alert: BatonCertificateNotReloaded
        expr: baton_tls_reload_refused == 1
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} refused new TLS files for its {{ $labels.port }} port, and a restart would use them. Its log says why."}
      - alert: BatonLoginsWait
        expr: baton_logins_waiting > 50
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Logins keep waiting on {{ $labels.instance }}. Its log names the sources of wrong passwords."}
      - alert: BatonProducersWaitForMemory
        expr: min_over_time(baton_memory_waiting_connections[5m]) > 0
        labels: {severity: warning}
        annotations: {summary: "Producers keep waiting for memory on {{ $labels.instance }}. Raise limits.max_memory, or send smaller transactions."}
      # For the problems that no rule above reports, new kinds included. Every member has the whole list, so the
      # rule drops the instance.
      - alert: BatonProblem
        expr: max by (job, severity, kind, member, subject) (
            baton_problem{
              kind!~"not-serving|too-few-copies|single-copy|no-failover|zookeeper-away|warning",
              kind!~"disk-full|disk-low|memory-full|queue-full|dead-letters|transaction-undecided",
              kind!~"gateway-stalled|gateway-full|standby-behind|standby-away|certificate"}
            unless (baton_problem{kind=~"member-away|member-waiting"}
              and on (job) ALERTS{alertname=~"BatonMemberDown|BatonSingleCopy|BatonTooFewCopies|BatonNotServing"})
            unless (baton_problem{kind="member-away"} and on (job, member) baton_problem{kind="member-waiting"}))
        for: 2m
        annotations:
          summary: "{{ $labels.job }} has the problem {{ $labels.kind }}
            {{- with $labels.subject }} with {{ . }}{{ end }}{{ with $labels.member }} on {{ . }}{{ end }}.
            `baton status` gives its cause and remedy."
