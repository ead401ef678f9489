# What the transitions need.
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, namespace: default}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                mode: {type: string}
                size: {type: integer, default: 3}
                note: {type: string, nullable: true}
                config: {type: object, x-kubernetes-preserve-unknown-fields: true}
                labels: {type: object, additionalProperties: {type: string}}
                tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                store:
                  type: object
                  x-kubernetes-validations: [{rule: "!(has(self.disk) && has(self.bucket))"}]
                  properties:
                    disk:
                      type: object
                      properties:
                        class: {type: string, default: fast}
                        size: {type: integer}
                        quota: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                    bucket: {type: object, properties: {name: {type: string}}}
                parts:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      weight: {type: integer}
                      options: {type: object, additionalProperties: {type: string}}
