{{- range $role, $own := .Values.roles }}
{{- $settings := mergeOverwrite (deepCopy $.Values.worker) (deepCopy $own) }}
{{- $_ := set $settings "secrets" (concat $.Values.worker.secrets ($own.secrets | default list)) }}
{{- with $.Values.api.publicUrl }}
{{- $_ := set $settings "env" (merge (deepCopy ($settings.env | default dict)) (dict "PURSER_PUBLIC_URL" .)) }}
{{- end }}
{{- if gt (int $settings.minReplicas) (int $settings.maxReplicas) }}
{{- fail (printf "The role %q has minReplicas above maxReplicas. Lower one or raise the other." $role) }}
{{- end }}
{{- $component := include "purser.workerComponent" $role }}
{{- $id := list $ $component }}
{{- $name := include "purser.name" $ }}
{{- $args := list "worker" $.Values.fleet.module "--role" $role "--grace" (printf "%ds" (int $settings.graceSeconds)) }}
{{- /* After its grace, a worker needs a few seconds to abort what is left and hand its turns back. */}}
{{- $pod := dict "root" $ "component" $component "args" $args "settings" $settings "stopSeconds" (add $settings.graceSeconds 15) }}
{{- $_ := set $pod "leaseSeconds" $.Values.fleet.leaseSeconds }}
{{- $_ := set $pod "sandbox" (ternary $own.sandbox $.Values.worker.sandbox (hasKey $own "sandbox")) }}
{{- if not $.Values.autoscaling.enabled }}
{{- $_ := set $pod "replicas" (max 1 $settings.minReplicas) }}
{{- end }}
---
{{ include "purser.deployment" $pod }}
{{- if $.Values.autoscaling.enabled }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "purser.metadata" $id | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ $name }}-{{ $component }}
  minReplicaCount: {{ int $settings.minReplicas }}
  maxReplicaCount: {{ int $settings.maxReplicas }}
  pollingInterval: {{ int $.Values.autoscaling.pollingSeconds }}
  cooldownPeriod: {{ int $.Values.autoscaling.cooldownSeconds }}
  # While the API cannot be asked, no role is left without a worker.
  fallback:
    failureThreshold: 3
    replicas: {{ max 1 $settings.minReplicas }}
    behavior: currentReplicasIfHigher
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ int $.Values.autoscaling.cooldownSeconds }}
  triggers:
    - type: metrics-api
      metricType: AverageValue
      metadata:
        url: http://{{ $name }}-api.{{ $.Release.Namespace }}.svc:7420/v1/roles/{{ $role }}/depth
        valueLocation: depth
        targetValue: {{ int $settings.concurrency | quote }}
        activationTargetValue: "0"
        authMode: bearer
      authenticationRef:
        name: {{ $name }}-scaler
{{- end }}
{{- if and $.Values.networkPolicy.enabled (kindIs "slice" $settings.egress) }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "purser.metadata" $id | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "purser.selector" $id | nindent 6 }}
  policyTypes: [Egress]
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    - to:
        - podSelector:
            matchLabels:
              {{- include "purser.selector" (list $ "redis") | nindent 14 }}
    {{- range $settings.egress }}
    - {{ toJson . }}
    {{- end }}
{{- end }}
{{- end }}
