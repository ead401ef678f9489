apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "hello.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {{- include "hello.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hello.labels" . | nindent 8 }}
      annotations:
        # A new greeting replaces the pods.
        checksum/page: {{ sha256sum .Values.greeting | quote }}
    spec:
      containers:
        - name: web
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          ports:
            - {name: http, containerPort: 80}
          readinessProbe:
            httpGet: {path: /, port: http}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          volumeMounts:
            - {name: page, mountPath: /usr/share/nginx/html, readOnly: true}
      volumes:
        - name: page
          configMap:
            name: {{ .Release.Name }}
