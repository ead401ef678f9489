{{- $worker := index (splitList "/" .Template.Name) 2 -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ $worker }}-probe
data:
  region: {{ .Values.global.region }}
