{{- define "templating.name" -}}
{{ .Release.Name }}-web
{{- end }}
