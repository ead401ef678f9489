apiVersion: v2
name: cache
description: A subchart that exports values.
version: 1.0.0
