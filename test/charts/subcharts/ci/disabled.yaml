cache:
  enabled: false
tags:
  jobs: false
