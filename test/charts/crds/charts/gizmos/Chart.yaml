apiVersion: v2
name: gizmos
description: A subchart with a CRD.
version: 1.0.0
