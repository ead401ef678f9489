apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-cache
  labels: {{- include "labels.standard" . | nindent 4 }}
data:
  region: {{ .Values.global.region }}
  resources: {{ toJson .Values.resources | quote }}
