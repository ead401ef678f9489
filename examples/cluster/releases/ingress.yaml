apiVersion: windvane.dev/v1
kind: Release
metadata:
  name: ingress
  namespace: platform
spec:
  source:
    helm: {url: "https://charts.example.com", chart: ingress, version: "4.x"}
  targetNamespace: ingress
  createNamespace: true
