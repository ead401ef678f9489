{{- if .Capabilities.APIVersions.Has "gizmos.example.com/v1/Gizmo" }}
apiVersion: gizmos.example.com/v1
kind: Gizmo
metadata:
  name: {{ .Release.Name }}-gizmo
spec:
  colour: green
{{- end }}
