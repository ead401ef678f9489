global:
  region: north
resources:
  limits: {cpu: 100m, memory: 64Mi}
tags:
  jobs: true
cache:
  enabled: true
mailer:
  queue: mail
indexer:
  queue: index
  probe:
    enabled: false
