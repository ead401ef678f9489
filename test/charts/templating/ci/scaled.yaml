replicas: 2
greeting: '{{ include "templating.name" . | upper }}'
env:
  LEVEL: debug
