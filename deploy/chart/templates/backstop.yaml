{{- if and .Values.backstop.enabled (not .Values.rbac.readOnly) }}
# It needs no Slack, Azure, configuration or disk, so it runs when the bot cannot.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name | trunc 43 }}-backstop
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  schedule: {{ quote .Values.backstop.schedule }}
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 240
  successfulJobsHistoryLimit: 1
  failedJobsHistoryLimit: 3
  jobTemplate:
    spec:
      # The next run is the retry, and one that hangs must not hold it up.
      backoffLimit: 0
      activeDeadlineSeconds: 240
      template:
        metadata:
          labels: {{- include "sluice.labels" . | nindent 12 }}
            app.kubernetes.io/component: backstop
        spec: {{- include "sluice.pod" . | nindent 10 }}
          restartPolicy: Never
          containers:
            - {{ include "sluice.container" . | indent 14 | trim }}
              args: [restore, "--expired", "--in-cluster", "--yes"]
              resources: {{ toJson .Values.backstop.resources }}
{{- end }}
