{{- if .Capabilities.APIVersions.Has "gadgets.example.com/v1/Gadget" }}
apiVersion: gadgets.example.com/v1
kind: Gadget
metadata:
  name: {{ .Release.Name }}-gadget
spec:
  colour: green
{{- end }}
