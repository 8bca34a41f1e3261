{{- if and .Values.policy.enabled (not .Values.rbac.readOnly) }}
{{- $users := append .Values.rbac.users (printf "system:serviceaccount:%s:%s" .Release.Namespace .Release.Name) }}
{{- $keys := concat (list "kustomize.toolkit.fluxcd.io/reconcile" "helm.toolkit.fluxcd.io/driftDetection") .Values.policy.extraKeys }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ include "sluice.globalName" . }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [apps], resources: [deployments, statefulsets]}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [policy], resources: [poddisruptionbudgets]}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [autoscaling], resources: [horizontalpodautoscalers]}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [""], resources: [resourcequotas]}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [keda.sh], resources: [scaledobjects]}
      - {operations: [UPDATE], apiVersions: ["*"], apiGroups: [argoproj.io], resources: [applications]}
  # Nobody else's request is looked at, so a fault here cannot block a deploy.
  matchConditions:
    - name: sluice
      expression: {{ printf "request.userInfo.username in %s" (toJson $users) | quote }}
  variables:
    - name: ours
      expression: >-
        {
          'deployments': ['replicas'],
          'statefulsets': ['replicas'],
          'poddisruptionbudgets': ['minAvailable', 'maxUnavailable'],
          'horizontalpodautoscalers': ['minReplicas', 'maxReplicas'],
          'scaledobjects': ['minReplicaCount', 'maxReplicaCount'],
          'resourcequotas': ['hard'],
          'applications': ['ignoreDifferences']
        }[request.resource.resource]
    - {name: after, expression: dyn(object)}
    - {name: before, expression: dyn(oldObject)}
    - {name: both, expression: "[variables.before, variables.after]"}
  validations:
    - messageExpression: "'Sluice may change only ' + variables.ours.join(' and ') + ' in this spec'"
      expression: >-
        variables.both.all(o, o.spec.all(f,
          f in variables.ours || variables.after.spec[?f] == variables.before.spec[?f]))
    # An Application's operation and status lie beside its spec.
    - message: Sluice may change nothing beside the spec
      expression: >-
        variables.both.all(o, o.all(f,
          f in ['metadata', 'spec'] || variables.after[?f] == variables.before[?f]))
    - message: Sluice may change only its own labels and annotations, and Flux's holds
      expression: >-
        ['labels', 'annotations'].all(m, variables.both.all(o, !(m in o.metadata) || o.metadata[m].all(k,
          k.startsWith('sluice/') || k in {{ toJson $keys }} ||
          variables.after.metadata[?m][?k] == variables.before.metadata[?m][?k])))
    - message: Sluice may not change owners or finalizers
      expression: "['ownerReferences', 'finalizers'].all(f, variables.after.metadata[?f] == variables.before.metadata[?f])"
    - message: Sluice may not add to or drop from what a quota limits
      expression: >-
        !('hard' in variables.ours) || variables.both.all(o, !has(o.spec.hard) || o.spec.hard.all(k,
          variables.both.all(other, other.spec.?hard[?k].hasValue())))
    - message: Sluice may scale to zero only to undo a change of its own
      expression: >-
        !('replicas' in variables.ours) || variables.after.spec.replicas > 0 || variables.before.spec.replicas == 0 ||
        variables.before.metadata.?labels[?'sluice/change'].hasValue()
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ include "sluice.globalName" . }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  policyName: {{ include "sluice.globalName" . }}
  validationActions: [Deny]
{{- end }}
