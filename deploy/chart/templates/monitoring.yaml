{{- if and .Values.monitoring.enabled .Values.bot.enabled }}
apiVersion: {{ .Values.monitoring.apiVersion }}
kind: PodMonitor
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "sluice.labels" . | fromYaml | merge (dict) .Values.monitoring.labels | toJson }}
spec:
  selector:
    matchLabels: {{- include "sluice.botLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{ include "sluice.labels" . | fromYaml | merge (dict) .Values.monitoring.labels | toJson }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
