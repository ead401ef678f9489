apiVersion: v2
name: gadgets
description: A subchart with a CRD.
version: 1.0.0
