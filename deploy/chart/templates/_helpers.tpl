{{- define "sluice.labels" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "sluice.botLabels" -}}
{{ include "sluice.labels" . }}
app.kubernetes.io/component: bot
{{- end }}

{{/* The name of what lies outside the release's namespace, and must not clash with another release's. */}}
{{- define "sluice.globalName" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{- define "sluice.subjects" -}}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name | quote }}, namespace: {{ .Release.Namespace | quote }}}
  {{- range .Values.rbac.users }}
  - {kind: User, apiGroup: rbac.authorization.k8s.io, name: {{ quote . }}}
  {{- end }}
{{- end }}

{{- define "sluice.pod" -}}
serviceAccountName: {{ .Release.Name | quote }}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
affinity: {{ toJson .Values.affinity }}
{{- with .Values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "sluice.container" -}}
name: sluice
image: "{{ required "Set image.repository to where you pushed the image. For RBAC alone, set bot.enabled=false and backstop.enabled=false." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
