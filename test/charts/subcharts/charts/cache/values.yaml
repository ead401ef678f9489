resources:
  limits: {cpu: 200m, memory: 32Mi}
exports:
  connection:
    cachePort: 6379
