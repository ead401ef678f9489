apiVersion: v2
name: templating
description: Files, tpl, named templates, release facts and notes, around a workload.
version: 1.0.0
appVersion: "3.1"
keywords: [web, example]
