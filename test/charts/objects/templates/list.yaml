apiVersion: v1
kind: List
items:
  {{- range .Values.items }}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: {{ $.Release.Name }}-{{ . }}
    data:
      colour: {{ . }}
  {{- end }}
