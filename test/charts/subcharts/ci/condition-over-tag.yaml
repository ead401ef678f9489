global:
  region: south
tags:
  jobs: false
indexer:
  enabled: true
  probe:
    enabled: true
