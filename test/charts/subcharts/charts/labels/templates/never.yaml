apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-never
data:
  reason: A library chart renders nothing.
