apiVersion: v2
name: store
description: A subchart that Chart.yaml does not list.
version: 1.0.0
