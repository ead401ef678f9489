apiVersion: v2
name: lookup
description: Keeps the password that it finds in the cluster.
version: 1.0.0
