apiVersion: windvane.dev/v1
kind: Release
metadata:
  name: shop
  namespace: shop
spec:
  source:
    helm: {url: "https://charts.example.com", chart: shop, version: "1.x"}
  dependsOn:
    - {name: database}
    - {name: ingress, namespace: platform}
  values:
    host: shop.example.com
  onFailure: Rollback
