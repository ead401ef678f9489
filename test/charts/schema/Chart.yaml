apiVersion: v2
name: schema
description: Schemas in a chart and in its subchart, and a kubeVersion.
version: 1.0.0
kubeVersion: ">= 1.25.0-0"
