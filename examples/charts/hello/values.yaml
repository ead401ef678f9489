# The text of the page.
greeting: Hello, world
replicas: 2

image:
  repository: nginx
  # The chart's appVersion, unless it is set.
  tag: ""

# The image of the hook and the test.
toolsImage: busybox:1.37

service:
  type: ClusterIP
  port: 80

resources:
  requests: {cpu: 10m, memory: 16Mi}
