{{- range $when := list "pre" "post" }}
{{- range $what := list "install" "upgrade" "rollback" "delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $when }}-{{ $what }}
  annotations:
    helm.sh/hook: {{ $when }}-{{ $what }}
data:
  message: {{ $.Values.message }}
{{- end }}
{{- end }}
