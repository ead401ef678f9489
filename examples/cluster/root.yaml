# The one Release that is applied by hand. It applies the folder releases.
apiVersion: windvane.dev/v1
kind: Release
metadata:
  name: cluster
  namespace: windvane-system
spec:
  source:
    git:
      url: https://git.example.com/platform/cluster
      ref: main
      path: releases
