# For `promtool test rules`: a problem raises one alert, whichever members and rules know of it.
rule_files: [../../../packaging/prometheus/alerts.yml]
tests:
  - name: A stuck consumer, a full queue, and a kind that no rule names
    interval: 1m
    input_series:
      - {series: 'baton_problem{job="baton", instance="a", kind="consumer-stuck", severity="warning", subject="orders"}', values: 1x10}
      - {series: 'baton_problem{job="baton", instance="b", kind="consumer-stuck", severity="warning", subject="orders"}', values: 1x10}
      - {series: 'baton_queue_oldest_age_seconds{job="baton", instance="a", queue="orders"}', values: 1000x10}
      - {series: 'baton_queue_paused{job="baton", instance="a", queue="orders"}', values: 0x10}
      - {series: 'baton_queue_oldest_age_seconds{job="baton", instance="a", queue="unread"}', values: 1000x10}
      - {series: 'baton_queue_paused{job="baton", instance="a", queue="unread"}', values: 0x10}
      - {series: 'baton_problem{job="baton", instance="a", kind="queue-full", severity="critical", subject="unread"}', values: 1x10}
      - {series: 'baton_problem{job="baton", instance="a", kind="new", severity="critical", member="b"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: BatonProblem, exp_alerts: []}
      - eval_time: 6m
        alertname: BatonProblem
        exp_alerts:
          - exp_labels: {job: baton, kind: consumer-stuck, severity: warning, subject: orders}
            exp_annotations: {summary: baton has the problem consumer-stuck with orders. `baton status` gives its cause and remedy.}
          - exp_labels: {job: baton, kind: new, severity: critical, member: b}
            exp_annotations: {summary: baton has the problem new on b. `baton status` gives its cause and remedy.}
      - eval_time: 6m
        alertname: BatonQueueStuck
        exp_alerts:
          - exp_labels: {job: baton, instance: a, queue: unread, severity: warning}
            exp_annotations: {summary: unread holds a message that is over 15 minutes old.}
  - name: A member is away, and after five minutes Prometheus cannot reach it either
    interval: 1m
    input_series:
      - {series: 'baton_problem{job="baton", instance="a", kind="member-away", severity="warning", member="c"}', values: 1x10}
      - {series: 'up{job="baton", instance="c"}', values: 1x5 0x4}
      - {series: 'baton_serving{job="baton", instance="a"}', values: 1x10}
    alert_rule_test:
      - eval_time: 4m
        alertname: BatonProblem
        exp_alerts:
          - exp_labels: {job: baton, kind: member-away, severity: warning, member: c}
            exp_annotations: {summary: baton has the problem member-away on c. `baton status` gives its cause and remedy.}
      - {eval_time: 8m, alertname: BatonProblem, exp_alerts: []}
  - name: A member is away because it waits
    interval: 1m
    input_series:
      - {series: 'baton_problem{job="baton", instance="a", kind="member-away", severity="warning", member="c"}', values: 1x10}
      - {series: 'baton_problem{job="baton", instance="a", kind="member-waiting", severity="warning", member="c"}', values: 1x10}
    alert_rule_test:
      - eval_time: 4m
        alertname: BatonProblem
        exp_alerts:
          - exp_labels: {job: baton, kind: member-waiting, severity: warning, member: c}
            exp_annotations: {summary: baton has the problem member-waiting on c. `baton status` gives its cause and remedy.}
