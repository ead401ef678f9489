{{- /* The chart's own data is changed in place here. The next release must not see that. */ -}}
{{- $_ := set .Values.env "RELEASE" (print .Values.env.RELEASE .Release.Name | replace "<nil>" "") -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-web
data:
  greeting: {{ tpl .Values.greeting . | quote }}
  rendered.conf: {{ tpl (.Files.Get "files/b.conf") . | quote }}
  release: {{ .Release.Namespace }} {{ .Release.Service }} {{ .Release.Revision }} {{ .Release.IsInstall }} {{ .Release.IsUpgrade }}
  chart: {{ .Chart.Name }} {{ .Chart.Version }} {{ .Chart.AppVersion }} {{ first .Chart.Keywords }} {{ sortAlpha .Chart.Keywords | first }}
  env: {{ toJson .Values.env | quote }}
  address: {{ getHostByName "localhost" | quote }}
  {{- (.Files.Glob "files/*.conf").AsConfig | nindent 2 }}
