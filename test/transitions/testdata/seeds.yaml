# The objects whose fields are mutated, by the schemas of the API server.
apiVersion: apps/v1
kind: Deployment
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
  strategy: {rollingUpdate: {maxSurge: 1}}
  template:
    metadata: {labels: {app: a}, annotations: {a: b}}
    spec:
      serviceAccountName: a
      securityContext: {runAsUser: 1, seccompProfile: {type: Localhost, localhostProfile: a}}
      volumes: [{name: a}, {name: b, secret: {secretName: b}}]
      containers:
        - name: main
          image: app:1
          env: [{name: A, value: a}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
          ports: [{name: http, containerPort: 80}]
          resources: {limits: {cpu: 4}}
          volumeMounts: [{name: a, mountPath: /data}]
          readinessProbe: {httpGet: {port: http}}
          lifecycle: {preStop: {httpGet: {port: 80}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
  serviceName: a
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1}}}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: subject}
spec:
  template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: subject}
template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: "app:1"}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: subject}
spec:
  containers: [{name: main, image: "app:1"}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: subject}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: subject}
spec:
  schedule: "0 * * * *"
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "app:1"}]}}}}
---
apiVersion: v1
kind: Service
metadata: {name: subject}
spec:
  selector: {app: a}
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: subject}
spec:
  clusterIP: None
  ports: [{name: dns, port: 53, protocol: UDP}, {name: tcp, port: 53}]
---
apiVersion: v1
kind: Service
metadata: {name: subject}
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  sessionAffinity: ClientIP
  selector: {app: a}
  ports: [{name: http, port: 80, targetPort: http}]
---
apiVersion: v1
kind: Service
metadata: {name: subject}
spec:
  type: ExternalName
  externalName: example.com
  ports: [{port: 80}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: subject}
data: {a: b}
binaryData: {c: ZA==}
---
apiVersion: v1
kind: Secret
metadata: {name: subject}
stringData: {a: b}
data: {c: ZA==}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: subject}
imagePullSecrets: [{name: b}]
secrets: [{name: b}, {name: c}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: subject}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 2}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: subject}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1}
  hostPath: {path: /data}
---
apiVersion: v1
kind: Namespace
metadata: {name: subject}
---
apiVersion: v1
kind: LimitRange
metadata: {name: subject}
spec:
  limits: [{type: Container, max: {cpu: 4}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: subject}
spec:
  hard: {pods: 100}
---
apiVersion: v1
kind: Endpoints
metadata: {name: subject}
subsets: [{addresses: [{ip: 192.0.2.2}], ports: [{port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: subject}
addressType: IPv4
endpoints: [{addresses: [192.0.2.2]}]
ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: subject}
spec:
  defaultBackend: {service: {name: a, port: {number: 80}}}
  rules: [{host: example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {name: http}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata: {name: subject}
spec:
  controller: example.com/a
  parameters: {kind: A, name: a}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: subject}
spec:
  podSelector: {matchLabels: {app: a}}
  ingress: [{from: [{podSelector: {}}], ports: [{port: 80}]}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: subject}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
  behavior: {scaleDown: {stabilizationWindowSeconds: 5}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: subject}
spec:
  maxReplicas: 3
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: subject}
spec:
  selector: {matchLabels: {app: a}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: subject}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: subject}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: subject}
roleRef: {kind: Role, name: none}
subjects: [{kind: ServiceAccount, name: b}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: subject}
roleRef: {kind: ClusterRole, name: none}
subjects: [{kind: Group, name: b}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: subject}
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: none, namespace: default}}
    namespaceSelector: {matchLabels: {a: b}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: subject}
webhooks:
  - name: check.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: none, namespace: default}}
    namespaceSelector: {matchLabels: {a: b}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: subject}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [example.org], apiVersions: [v1], operations: [CREATE], resources: [none]}]}
  validations: [{expression: "1 == 1"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: subject}
spec:
  policyName: none
  validationActions: [Audit]
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: subject}
provisioner: example.com/a
---
apiVersion: storage.k8s.io/v1
kind: CSIDriver
metadata: {name: subject}
spec:
  attachRequired: false
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: subject}
value: 1
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: subject}
handler: b
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: subject}
spec:
  holderIdentity: b
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: subject}
spec:
  priorityLevelConfiguration: {name: none}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: PriorityLevelConfiguration
metadata: {name: subject}
spec:
  type: Limited
  limited: {limitResponse: {type: Queue, queuing: {queues: 8}}}
---
apiVersion: example.com/v1
kind: Widget
metadata: {name: subject}
spec:
  mode: b
  config: {receivers: {grpc: null, http: {port: 80}}, list: [{a: b}]}
  labels: {a: b}
  tags: [b, c]
  store: {disk: {size: 1}}
  parts: [{name: b, options: {a: b}}, {name: c}]
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttributesClass
metadata: {name: subject}
driverName: example.com
parameters: {a: b}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: subject}
spec:
  selectors: [{cel: {expression: "1 == 1"}}]
  config: [{opaque: {driver: example.com, parameters: {a: b}}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: subject}
spec:
  spec: {devices: {requests: [{name: b, exactly: {deviceClassName: b}}]}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.subject.example.org}
spec: {group: subject.example.org, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.subject.example.org}
spec:
  group: subject.example.org
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
