# The incident from four runners, for k6-operator. It has not been run on a cluster.
#
#   kubectl create configmap starvelab-k6 --from-file=k6/
#   kubectl apply -f deploy/kubernetes/k6-testrun.yml
#
# It expects Services named `lab` and `prometheus` in the same namespace. The operator gives each
# runner its execution segment and an `instance_id` tag, and starts them together.
apiVersion: k6.io/v1alpha1
kind: TestRun
metadata:
  name: starvelab-incident
spec:
  parallelism: 4
  script:
    configMap:
      name: starvelab-k6
      file: incident.js
  arguments: --out experimental-prometheus-rw
  runner:
    image: grafana/k6:2.3.0
    env:
      - { name: BASE_URL, value: "http://lab:8080" }
      - { name: STYLE, value: blocking }
      # Of all the runners together.
      - { name: RATE, value: "100" }
      - { name: DURATION, value: 40s }
      - { name: CALM, value: 20s }
      - { name: K6_NO_USAGE_REPORT, value: "true" }
      - { name: K6_PROMETHEUS_RW_SERVER_URL, value: "http://prometheus:9090/api/v1/write" }
      - { name: K6_PROMETHEUS_RW_PUSH_INTERVAL, value: 1s }
      - { name: K6_FEATURES, value: native-histograms }
