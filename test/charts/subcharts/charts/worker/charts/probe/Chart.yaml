apiVersion: v2
name: probe
description: A subchart of a subchart.
version: 1.0.0
