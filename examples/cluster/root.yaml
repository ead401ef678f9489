# Not the operator's namespace: with the operator gone first, the Releases in it would hold up its deletion.
apiVersion: v1
kind: Namespace
metadata:
  name: platform
---
# The one Release that is applied by hand. It applies the folder releases.
apiVersion: windvane.dev/v1
kind: Release
metadata:
  name: cluster
  namespace: platform
spec:
  source:
    git:
      url: https://git.example.com/platform/cluster
      ref: main
      path: releases
