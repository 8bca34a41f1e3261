image:
  # Required for the bot and the backstop: where you pushed deploy/Dockerfile's image.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullSecrets: []

bot:
  # Off in the other clusters that one bot manages.
  enabled: true
  # Required: the text of sluice.yaml. Give it with --set-file bot.config=sluice.yaml.
  config: ""
  # A Secret whose keys become environment variables: SLACK_BOT_TOKEN, SLACK_APP_TOKEN
  # and any other that the configuration names.
  secret: sluice
  # The client ID of the managed identity. Setting it turns workload identity on.
  azureClientID: ""
  storage:
    # It must be a disk. The database is memory-mapped and locked, which Azure Files
    # and NFS do not do safely. The claim outlives helm uninstall.
    className: managed-csi
    size: 8Gi
    existingClaim: ""
  # Allow 400Mi for each 1,000 nodes of the clusters that have a run open at one time.
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # For kubeconfig files, certificates, proxies and the like.
  env: []
  volumes: []
  volumeMounts: []

# A CronJob that restores expired changes from their markers, should the bot be down.
backstop:
  enabled: true
  schedule: "*/5 * * * *"
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 1Gi}

rbac:
  # Grants no patch, and leaves out the policy and the backstop.
  readOnly: false
  # Users who get the service account's rights and limits. In a cluster that the bot
  # reaches through Microsoft Entra ID, give the managed identity's principal ID.
  users: []
  # Argo CD's namespace, if Sluice is to hold its Applications off a changed object.
  argoNamespace: ""

# Kubernetes has no permission for one field, so patch on a Deployment would also
# change its image. This admission policy confines Sluice to its own fields.
policy:
  enabled: true
  # Labels and annotations that your mutating webhooks set on every update.
  extraKeys: []

# A PodMonitor, and alerts.yaml as a PrometheusRule.
monitoring:
  enabled: false
  # azmonitoring.coreos.com/v1 is Azure Monitor's, which has PodMonitors but no PrometheusRules.
  apiVersion: monitoring.coreos.com/v1
  alerts: true
  labels: {}

# For the bot and the backstop alike.
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
priorityClassName: ""
