resources:
  limits:
    cpu: null
cache:
  resources:
    limits:
      cpu: null
