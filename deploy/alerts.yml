# Prometheus rules for a scrape job named tpuyard. docs/operations.md says what to do about each.
# Every web process reports the same figures, hence `max`.
groups:
  - name: tpuyard
    rules:
      - alert: TpuyardDown
        expr: absent(up{job="tpuyard"} == 1)
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No web process answers, or the database is away.

      - alert: TpuyardTickStopped
        expr: max(tpuyard_tick_age_seconds) > 60
        for: 2m
        labels: {severity: page}
        annotations:
          summary: No tick for {{ $value | humanizeDuration }}, so nothing expires or is retried.

      - alert: TpuyardDeletionStuck
        expr: max(tpuyard_alarms{kind="deletion_stuck"}) > 0
        labels: {severity: page}
        annotations:
          summary: "Deletions that are stuck and may still be billing: {{ $value }}."

      - alert: TpuyardRestored
        expr: max(tpuyard_alarms{kind="restored"}) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: Restored from a backup and not resumed, so its TPUs do not expire.

      - alert: TpuyardBackstopFailing
        expr: max(tpuyard_alarms{kind="backstop_failing"}) > 0
        for: 15m
        labels: {severity: page}
        annotations:
          summary: The tasks that end TPUs during an outage cannot be set, moved or removed.

      - alert: TpuyardSweepStopped
        expr: max(tpuyard_alarms{kind="sweep_stopped"}) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: No zone of a project can be swept, so leaks go unseen.

      - alert: TpuyardApiErrors
        # Stockouts, absent nodes and barred zones are everyday answers, and are left out.
        expr: |
          max(sum by (instance) (rate(tpuyard_api_calls_total{status=~"UNAVAILABLE|DEADLINE_EXCEEDED|INTERNAL|UNAUTHENTICATED|UNKNOWN"}[10m])))
            / max(sum by (instance) (rate(tpuyard_api_calls_total[10m]))) > 0.25
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to Google fail."

      - alert: TpuyardQueueSlow
        expr: |
          max(sum by (instance) (rate(tpuyard_queue_delay_seconds_sum[5m])))
            / max(sum by (instance) (rate(tpuyard_queue_delay_seconds_count[5m]))) > 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Work waits {{ $value | humanizeDuration }} for a worker.

      - alert: TpuyardTasksFailing
        expr: max by (task) (increase(tpuyard_task_failures_total[15m])) > 5
        labels: {severity: ticket}
        annotations:
          summary: The task {{ $labels.task }} keeps raising errors.

      - alert: TpuyardStraysBilling
        expr: max(tpuyard_strays_hourly_spend_dollars) > 0
        for: 24h
        labels: {severity: ticket}
        annotations:
          summary: Hardware that nobody manages costs about {{ $value | humanize }} dollars an hour.
