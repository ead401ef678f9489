apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-hooks
data:
  message: {{ .Values.message }}
