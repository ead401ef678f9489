apiVersion: v2
name: objects
description: A List, an object that outlives its release, and a cluster-scoped one.
version: 1.0.0
