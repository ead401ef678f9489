apiVersion: v2
name: subcharts
description: Conditions, tags, aliases, globals, imported values and a library chart.
version: 1.0.0
appVersion: "2.0"
dependencies:
  - {name: labels, version: 1.x}
  - name: cache
    version: 1.x
    condition: cache.enabled
    import-values:
      - connection
      - {child: resources, parent: imported.resources}
  - {name: worker, version: 1.x, alias: mailer, tags: [jobs]}
  - {name: worker, version: 1.x, alias: indexer, tags: [jobs], condition: indexer.enabled}
