apiVersion: windvane.dev/v1
kind: Release
metadata:
  name: database
  namespace: shop
spec:
  source:
    oci: {url: "oci://registry.example.com/charts/database", version: "16.4.2"}
  values:
    storage: 20Gi
