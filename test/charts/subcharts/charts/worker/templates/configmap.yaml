apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  queue: {{ .Values.queue }}
  template: {{ .Template.Name }}
