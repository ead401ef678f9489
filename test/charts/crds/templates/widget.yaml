{{- if .Capabilities.APIVersions.Has "crds.example.com/v1/Widget" }}
apiVersion: crds.example.com/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}-widget
spec:
  size: {{ .Values.size }}
{{- end }}
