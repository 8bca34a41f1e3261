{{- if .Values.bot.enabled }}
{{- $bot := .Values.bot }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
data:
  sluice.yaml: {{ required "Give the configuration with --set-file bot.config=sluice.yaml." $bot.config | quote }}
{{- if not $bot.storage.existingClaim }}
{{- if regexMatch "azurefile|azureblob|nfs" $bot.storage.className }}
{{- fail "bot.storage.className names a file share, on which the database can be corrupted. Use a disk, such as managed-csi." }}
{{- end }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  # It holds the audit trail.
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  accessModes: [ReadWriteOnce]
  {{- with $bot.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ quote $bot.storage.size }}}}
{{- end }}
---
# It has no disruption budget, which would block the very upgrade that it is running.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.botLabels" . | nindent 4 }}
spec:
  # The database admits one process.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- include "sluice.botLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sluice.botLabels" . | nindent 8 }}
        {{- if $bot.azureClientID }}
        azure.workload.identity/use: "true"
        {{- end }}
      annotations:
        checksum/config: {{ sha256sum $bot.config | quote }}
    spec: {{- include "sluice.pod" . | nindent 6 }}
      containers:
        - {{ include "sluice.container" . | indent 10 | trim }}
          args: [serve, "--listen=:8080"]
          workingDir: /etc/sluice
          envFrom:
            - secretRef: {name: {{ quote $bot.secret }}}
          env:
            - {name: SLUICE_DATA, value: /data}
            # Near the limit Go then collects garbage sooner, rather than be killed in mid-upgrade.
            - {name: GOMEMLIMIT, valueFrom: {resourceFieldRef: {resource: limits.memory}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            {{- range $bot.env }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 60}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          resources: {{ toJson $bot.resources }}
          volumeMounts:
            - {name: config, mountPath: /etc/sluice, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- range $bot.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ .Release.Name | quote }}}}
        - {name: data, persistentVolumeClaim: {claimName: {{ $bot.storage.existingClaim | default .Release.Name | quote }}}}
        - {name: tmp, emptyDir: {}}
        {{- range $bot.volumes }}
        - {{ toJson . }}
        {{- end }}
{{- end }}
