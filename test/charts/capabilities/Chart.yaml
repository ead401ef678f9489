apiVersion: v2
name: capabilities
description: What templates can learn about the cluster.
version: 1.0.0
