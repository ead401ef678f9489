replicas: 1
greeting: Hello from {{ .Release.Name }}
env:
  MODE: plain
