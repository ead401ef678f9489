apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-scalars
  annotations:
  labels: null
data:
  {{- range $name, $n := .Values.numbers }}
  {{ $name }}: "{{ $n }} {{ kindOf $n }} {{ int64 $n }} {{ eq $n (floor $n) }}"
  {{- end }}
  numbers: {{ toYaml .Values.numbers | quote }}
  words: {{ toJson .Values.words | quote }}
  missing: "{{ .Values.words.missing }}"
