{{- if not (and .Values.fleet.name .Values.roles) }}
{{- fail "The fleet's name and roles are missing. Run `purser helm-values fleet.ts > fleet.json`, and add `--values fleet.json`." }}
{{- end }}
{{- if not (and .Values.image.repository .Values.image.tag) }}
{{- fail "No image is named. Set image.repository and image.tag to the image that holds your fleet." }}
{{- end }}
{{- if eq (empty .Values.redis.existingSecret) (not .Values.redis.bundled.enabled) }}
{{- fail "Choose one Redis. Set redis.existingSecret to a Secret with the key `url` or, for a trial, redis.bundled.enabled=true." }}
{{- end }}
{{- with .Values.storage }}
{{- if or (and .url .claim) (ne (empty .url) (empty .existingSecret)) }}
{{- fail "Choose one storage. Set storage.url and storage.existingSecret, or else storage.claim." }}
{{- end }}
{{- end }}
