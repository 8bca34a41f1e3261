# A plain Prometheus rule file. The chart wraps it in a PrometheusRule.
groups:
  - name: sluice
    rules:
      - alert: SluiceRestoreOverdue
        expr: sluice_restores_overdue > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A temporary change on {{ $labels.aks_cluster }} should have been put back, and has not.
          description: /sluice status says which one and why. Without Slack, sluice restore --expired works from the cluster alone.
      - alert: SluiceSlackDisconnected
        expr: sluice_slack_connected == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Sluice cannot reach Slack, so nobody can approve or stop from there.
          description: Restores still run. sluice setup check tries the tokens, and sluice stop works in the pod.
      - alert: SluiceAbsent
        expr: absent(sluice_build_info)
        # An upgrade evicts Sluice too, and its disk takes minutes to move.
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Sluice is not running, so no stop condition is being watched.
          description: Only the backstop CronJob restores expired changes now, and not those in Git or Azure.
