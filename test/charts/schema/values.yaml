replicas: 1
servers:
  - {host: a.example.com, port: 80}
