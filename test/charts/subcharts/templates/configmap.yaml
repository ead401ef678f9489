apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-parent
  labels: {{- include "labels.standard" . | nindent 4 }}
data:
  values: {{ toJson .Values | quote }}
  subcharts: {{ keys .Subcharts | sortAlpha | join "," | quote }}
  dependencies: "{{ range .Chart.Dependencies }}{{ .Name }} {{ end }}"
