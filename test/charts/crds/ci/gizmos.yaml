size: 2
gizmos:
  enabled: true
