apiVersion: v2
name: worker
description: A subchart that is used twice, and has one of its own.
version: 1.0.0
dependencies:
  - {name: probe, version: 1.x, condition: probe.enabled}
