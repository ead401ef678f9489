apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-capabilities
data:
  kube: {{ .Capabilities.KubeVersion.Version }} {{ .Capabilities.KubeVersion.Major }} {{ .Capabilities.KubeVersion.Minor }}
  recent: {{ semverCompare ">=1.25-0" .Capabilities.KubeVersion.GitVersion | quote }}
  helm: {{ regexMatch `^v[34]\.\d+\.\d+` .Capabilities.HelmVersion.Version | quote }}
  apps: {{ .Capabilities.APIVersions.Has "apps/v1" | quote }}
  monitors: {{ .Capabilities.APIVersions.Has "capabilities.example.com/v1/Monitor" | quote }}
  chosen: {{ .Capabilities.APIVersions.Has .Values.api | quote }}
