apiVersion: v2
name: scalars
description: Numbers, nulls and YAML 1.1 words, as templates see them.
version: 1.0.0
