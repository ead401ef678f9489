apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-schema
data:
  values: {{ toJson .Values | quote }}
