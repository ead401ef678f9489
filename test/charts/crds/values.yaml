size: 1
gizmos:
  enabled: false
