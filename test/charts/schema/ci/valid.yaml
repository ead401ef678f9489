replicas: 3
servers:
  - {host: b.example.com, port: 443}
store:
  mode: disk
