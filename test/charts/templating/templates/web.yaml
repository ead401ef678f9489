apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "templating.name" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ include "templating.name" . | quote }} }
  template:
    metadata:
      labels: {app: {{ include "templating.name" . | quote }} }
      annotations:
        checksum: {{ .Files.Get "files/a.conf" | sha256sum }}
    spec:
      containers:
        - name: web
          image: sandbox/ok
          env:
            - {name: MODE, value: {{ .Values.env.MODE | quote }} }
---
# A document with only a comment.
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "templating.name" . }}
spec:
  selector: {app: {{ include "templating.name" . | quote }} }
  ports:
    - {name: http, port: 80}
