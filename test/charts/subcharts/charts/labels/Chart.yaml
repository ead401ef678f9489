apiVersion: v2
name: labels
description: Named templates for the other charts.
version: 1.0.0
type: library
