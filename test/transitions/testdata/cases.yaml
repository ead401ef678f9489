# Each case puts a and b in the place of HERE. It runs from a to b and, unless it says once, back.
- object: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: subject}
    spec:
      selector: {matchLabels: {app: a}}
      template:
        metadata: {labels: {app: a}}
        spec: {containers: [{name: main, image: "app:1"}], HERE}
  cases:
    - {name: a dropped account, a: "serviceAccountName: a", b: ""}
    - {name: an account that becomes empty, a: "serviceAccountName: a", b: "serviceAccountName: ''"}
    - {name: a dropped account under its old name, a: "serviceAccount: a", b: ""}
    - {name: another account under its old name, a: "serviceAccount: a", b: "serviceAccount: b"}
    - {name: a defaulted volume source, a: "volumes: [{name: v}]", b: "volumes: [{name: v, configMap: {name: c}}]"}
    - name: a null volume source
      a: "volumes: [{name: v, emptyDir: null}]"
      b: "volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]"
- object: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: subject}
    spec:
      selector: {matchLabels: {app: a}}
      template:
        metadata: {labels: {app: a}}
        spec: {containers: [{name: main, HERE}]}
  cases:
    - {name: the pull policy follows the tag, a: "image: 'app:1'", b: "image: 'app:latest'"}
    - {name: a registry's port is no tag, a: "image: 'app:1'", b: "image: 'example.com:5000/app'"}
    - name: handlers that trade places
      a: "image: app, lifecycle: {preStop: {httpGet: {port: 80}}, postStart: {exec: {command: [a]}}}"
      b: "image: app, lifecycle: {preStop: {exec: {command: [a]}}, postStart: {httpGet: {port: 80}}}"
    - name: a second name for a port
      a: "image: app, ports: [{containerPort: 80, name: http}]"
      b: "image: app, ports: [{containerPort: 80, name: http}, {containerPort: 81}, {containerPort: 80, name: metrics}]"
    - name: three entries for a port
      a: "image: app, ports: [{containerPort: 80, name: a, hostPort: 1}, {containerPort: 80, name: b, protocol: TCP}]"
      b: "image: app, ports: [{containerPort: 80, name: c}, {containerPort: 80, hostPort: 2}, {containerPort: 80, name: a}]"
    - name: no name for a port that had two
      a: "image: app, ports: [{containerPort: 80, name: a}, {containerPort: 80, name: b}]"
      b: "image: app"
- object: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: subject}
    spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: main, image: app}]}}, HERE}
  cases:
    - {name: the default strategy, a: "", b: "strategy: {type: Recreate}"}
- object: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: subject}
    spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}], HERE}}}
  cases:
    - {name: a Job's dropped account, a: "serviceAccountName: a", b: "", want: immutable}
- object: "{apiVersion: v1, kind: Service, metadata: {name: subject}, spec: {ports: [{port: 80}], HERE}}"
  cases:
    - {name: no longer headless, a: "clusterIP: None", b: "", want: immutable}
    - {name: a dropped family policy, a: "ipFamilyPolicy: PreferDualStack", b: ""}
    - {name: a headless Service gains a selector, a: "clusterIP: None", b: "clusterIP: None, selector: {app: a}"}
    - {name: no more node ports, a: "type: LoadBalancer", b: "type: LoadBalancer, allocateLoadBalancerNodePorts: false"}
- object: "{apiVersion: batch/v1, kind: Job, metadata: {name: subject}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: app}]}}, HERE}}"
  cases:
    - {name: a Job becomes a work queue, a: "", b: "parallelism: 2", want: immutable}
- object: "{apiVersion: v1, kind: Pod, metadata: {name: subject}, spec: {containers: [{name: main, image: 'app:1'}], HERE}}"
  cases:
    - {name: a Pod's dropped account, a: "serviceAccountName: a", b: "", want: immutable}
    - {name: a Pod's dropped deadline, a: "activeDeadlineSeconds: 9", b: "", want: immutable, once: true}
- object: "{apiVersion: v1, kind: ReplicationController, metadata: {name: subject}, spec: {template: {metadata: {labels: {HERE}}, spec: {containers: [{name: main, image: app}]}}}}"
  cases:
    - {name: the selector follows the template, a: "app: a", b: "app: b, tier: c"}
- object: "{apiVersion: flowcontrol.apiserver.k8s.io/v1, kind: PriorityLevelConfiguration, metadata: {name: subject}, spec: {type: Limited, limited: {limitResponse: {type: Queue, HERE}}}}"
  cases:
    - {name: a required map that becomes empty, a: "queuing: {queues: 9}", b: "queuing: {}"}
- object: "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: subject}, spec: {podSelector: {}, HERE}}"
  cases:
    - {name: policy types follow the rules, a: "", b: "egress: [{ports: [{port: 53}]}]"}
- object: "{apiVersion: example.com/v1, kind: Widget, metadata: {name: subject}, spec: {HERE}}"
  cases:
    - name: nulls stay where the server keeps them
      a: "mode: a, size: 1, note: a, config: {batch: {size: 1}}, parts: [{name: a, weight: 1}]"
      b: "mode: null, size: null, note: null, config: {batch: null, list: [{a: null}]}, parts: [{name: a, weight: null}, {name: a b, typo: null}], typo: null"
    - {name: a null under a key with dots, a: "labels: {a.b/c: a, d: e}", b: "labels: {a.b/c: null, d: e}"}
    - {name: a map that becomes empty, a: "labels: {a: b}, parts: [{name: a}]", b: "labels: {}, parts: []"}
    - {name: a map without a schema that becomes empty, a: "config: {batch: {size: 1}}", b: "config: {batch: {}}"}
    - {name: a null over defaults, a: "store: {disk: {size: 1}}", b: "store: {disk: null, bucket: {name: a}}"}
    - {name: an item's map that becomes empty, a: "parts: [{name: a}, {name: b, options: {a: b}}]", b: "parts: [{name: b, options: {}}]"}
    - {name: a map that is left with a refused null, a: "labels: {a: b}", b: "labels: {a: null}"}
    - {name: a rule against shrinking beside a default, a: "store: {disk: {quota: 2}}", b: "store: {disk: {quota: 1}}", want: refused, once: true}
    - {name: a null over nothing but defaults, a: "store: {disk: {}}", b: "store: {disk: null}"}
    - {name: a map that is left to its defaults, a: "store: {disk: {class: slow}}", b: "store: {disk: {}}"}
    - {name: a null where an empty map was, a: "store: {disk: {}}", b: "store: null"}
    - {name: a null for an empty map beside a value, a: "mode: a, store: {}", b: "mode: a, store: null"}
