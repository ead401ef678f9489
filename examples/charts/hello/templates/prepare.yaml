# Stands where a real application migrates its database: nothing is applied until it succeeds.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-prepare
  labels: {{- include "hello.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: prepare
          image: {{ .Values.toolsImage | quote }}
          command: [echo, "Preparing revision {{ .Release.Revision }}"]
