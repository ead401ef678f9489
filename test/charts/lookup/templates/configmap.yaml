{{- $api := lookup "v1" "Service" "default" "kubernetes" -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-lookup
data:
  portType: "{{ range dig "spec" "ports" list $api }}{{ typeOf .port }}{{ end }}"
  system: "{{ range (lookup "v1" "Namespace" "" "").items }}{{ if eq .metadata.name "kube-system" }}found{{ end }}{{ end }}"
  absent: {{ lookup "v1" "ConfigMap" .Release.Namespace "absent" | toJson | quote }}
