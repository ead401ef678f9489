queue: default
probe:
  enabled: true
