apiVersion: v2
name: hooks
description: Every hook event, with weights and delete policies.
version: 1.0.0
