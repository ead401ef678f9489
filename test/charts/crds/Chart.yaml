apiVersion: v2
name: crds
description: CRDs in a chart and its subcharts, and templates that ask for them.
version: 1.0.0
dependencies:
  - {name: gadgets, version: 1.x}
  - {name: gizmos, version: 1.x, condition: gizmos.enabled}
