{{- $name := print .Release.Name "-lookup" -}}
{{- $old := lookup "v1" "Secret" .Release.Namespace $name -}}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  password: {{ dig "data" "password" (b64enc .Values.password) $old }}
