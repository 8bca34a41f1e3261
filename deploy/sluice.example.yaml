# Three clusters, from the least that works to everything at once. Keep what you need.
# docs/configuration.md leads to every key. No token goes in this file.

slack:
  # The channel's ID, from the foot of its details. The tokens come from
  # $SLACK_BOT_TOKEN and $SLACK_APP_TOKEN.
  channel: C0123456789

azure:
  credential: workload-identity

audit:
  # Managers and auditors, who may read the record and nothing more.
  readers: [S0MANAGERS1]

clusters:
  # Read-only: with no approvals, Sluice forecasts and explains, and changes nothing.
  - name: aks-dev-weu
    subscription: 00000000-0000-0000-0000-000000000001
    resourceGroup: rg-platform-dev
    # Sluice signs in as its Azure identity. Install the chart's RBAC there.
    kubernetes: {entra: true}

  # The cluster that Sluice runs in.
  - name: aks-staging-weu
    subscription: 00000000-0000-0000-0000-000000000001
    resourceGroup: rg-platform-staging
    kubernetes: {inCluster: true}
    approvals:
      # User IDs (U…) and user group IDs (S…). Nobody approves their own request.
      requesters: [S0ONCALL001]
      approvers: [S0ONCALL001]

  # Production, with a channel of its own.
  - name: aks-prod-weu
    subscription: 00000000-0000-0000-0000-000000000002
    resourceGroup: rg-platform-prod
    channel: C0PROD00001
    kubernetes: {entra: true}

    approvals:
      requesters: [S0ONCALL001]
      approvers: [S0APPROVERS1, U0123456789]
      needed: 2
      # Told when a request is about to lapse unanswered.
      escalateTo: [S0MANAGERS1]
      # Every approval names a change ticket.
      idPattern: 'CHG-\d{8}-\d{3}'
      ticketURL: https://changes.example.com/tickets/{id}

    upgrade:
      timeZone: Europe/Amsterdam
      windows:
        - {cron: "0 22 * * TUE,THU", duration: 3h}
      blackouts:
        - {from: 2027-12-20, to: 2028-01-03, reason: Year-end freeze}
      # Sluice prints what to merge for these pools, and waits.
      terraform: [system]

    # A signal that stays out of bounds stops the upgrade.
    prometheus:
      url: https://prometheus.example.com
      token: {env: PROMETHEUS_TOKEN}
      signals:
        - name: checkout errors
          query: sum(rate(http_requests_total{job="checkout",code=~"5.."}[5m])) or vector(0)
          max: 2
        - name: checkout latency
          query: histogram_quantile(0.99, sum by (le) (rate(http_request_duration_seconds_bucket{job="checkout"}[5m])))
          risePercent: 50

    changes:
      maxDuration: 4h
      # What Flux or Argo CD manages is changed by a commit, and put back by another.
      repositories:
        - url: https://git.example.com/platform/fleet.git
          path: clusters/aks-prod-weu
          token: {env: SLUICE_GIT_TOKEN}

    doctor:
      accept:
        - {code: best-effort, object: DaemonSet/kube-system/*, reason: AKS manages these}
