# A pair. It needs a ZooKeeper ensemble behind the name `zookeeper`, and a secret:
#   kubectl create secret generic baton --from-file=group.secret --from-file=zookeeper.secret --from-file=users.toml
# Clients list both pods: amqp://baton-0.baton:5672,amqp://baton-1.baton:5672
apiVersion: v1
kind: ConfigMap
metadata:
  name: baton
data:
  # POD and ROLE are filled in when a pod starts.
  baton.toml: |
    name = "POD"
    data_dir = "/var/lib/baton/data"

    [listen]
    amqp = "0.0.0.0:5672"
    core = "0.0.0.0:61616"
    admin = "0.0.0.0:8161"
    member = "0.0.0.0:7450"

    [advertise]
    amqp = "POD.baton:5672"
    core = "POD.baton:61616"
    admin = "POD.baton:8161"
    member = "POD.baton:7450"

    [ha]
    group = "baton"
    role = "ROLE"
    zookeeper = "zookeeper:2181"
    zookeeper_secret_file = "/secrets/zookeeper.secret"
    peers = ["baton-0.baton:7450", "baton-1.baton:7450"]
    secret_file = "/secrets/group.secret"

    [security]
    users_file = "/secrets/users.toml"

    [log]
    format = "json"
---
apiVersion: v1
kind: Service
metadata:
  name: baton
spec:
  clusterIP: None
  # Members must find each other before either is ready.
  publishNotReadyAddresses: true
  selector: {app: baton}
  ports:
    - {name: amqp, port: 5672}
    - {name: core, port: 61616}
    - {name: admin, port: 8161}
    - {name: member, port: 7450}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: baton
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: baton}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: baton
spec:
  serviceName: baton
  replicas: 2
  # The first start, and a start after both were down, may need both members.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: baton}
  template:
    metadata:
      labels: {app: baton}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 450, fsGroup: 450}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: baton}
      containers:
        - name: baton
          image: baton
          imagePullPolicy: IfNotPresent
          command:
            - bash
            - -ec
            - |
              [[ $HOSTNAME == *-0 ]] && role=primary || role=backup
              sed "s/POD/$HOSTNAME/; s/ROLE/$role/" /template/baton.toml >/etc/baton/baton.toml
              exec baton serve --config /etc/baton/baton.toml
          ports:
            - {name: amqp, containerPort: 5672}
            - {name: core, containerPort: 61616}
            - {name: admin, containerPort: 8161}
            - {name: member, containerPort: 7450}
          livenessProbe:
            httpGet: {path: /health/alive, port: admin}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /health/ready, port: admin}
            periodSeconds: 2
          resources:
            requests: {cpu: "1", memory: 1Gi}
          volumeMounts:
            - {name: data, mountPath: /var/lib/baton}
            - {name: settings, mountPath: /etc/baton}
            - {name: template, mountPath: /template}
            - {name: secrets, mountPath: /secrets}
      volumes:
        - {name: settings, emptyDir: {}}
        - {name: template, configMap: {name: baton}}
        - {name: secrets, secret: {secretName: baton, defaultMode: 0440}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
