apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-obsolete
  annotations:
    helm.sh/hook: crd-install
data:
  reason: A hook for an unknown event is dropped.
