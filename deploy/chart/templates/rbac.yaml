{{- /* A test holds these rules to the table that sluice setup check tries. */ -}}
{{- $name := include "sluice.globalName" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  {{- with .Values.bot.azureClientID }}
  annotations:
    azure.workload.identity/client-id: {{ quote . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods, nodes, namespaces, services, events, resourcequotas, limitranges, persistentvolumes, persistentvolumeclaims]
    verbs: [list, watch]
  - {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [list, watch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - {apiGroups: [storage.k8s.io], resources: [csinodes], verbs: [list, watch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [list, watch]
  - {apiGroups: [metrics.k8s.io], resources: [pods, nodes], verbs: [list]}
  # The API server's count of calls to APIs that the next version removes.
  - {nonResourceURLs: [/metrics], verbs: [get]}
  {{- if not .Values.rbac.readOnly }}
  - {apiGroups: [""], resources: [resourcequotas], verbs: [get, patch]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, patch]}
  - {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, patch]}
  - {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, patch]}
  - {apiGroups: [keda.sh], resources: [scaledobjects], verbs: [get, list, patch]}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
{{ include "sluice.subjects" . }}

{{- $roles := list (dict "name" "autoscaler" "namespace" "kube-system" "rule" `{apiGroups: [""], resources: [configmaps], resourceNames: [cluster-autoscaler-status], verbs: [list]}`) }}
{{- if and .Values.rbac.argoNamespace (not .Values.rbac.readOnly) }}
{{- $roles = append $roles (dict "name" "argo" "namespace" .Values.rbac.argoNamespace "rule" `{apiGroups: [argoproj.io], resources: [applications], verbs: [get, patch]}`) }}
{{- end }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}.{{ .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
rules:
  - {{ .rule }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}.{{ .name }}
  namespace: {{ quote .namespace }}
  labels: {{- include "sluice.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}.{{ .name }}}
{{ include "sluice.subjects" $ }}
{{- end }}
