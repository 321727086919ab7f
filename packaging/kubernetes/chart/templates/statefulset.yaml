apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
spec:
  serviceName: {{ .Release.Name }}
  replicas: {{ int .Values.members }}
  # The first start, and a start after all were down, may need every member.
  podManagementPolicy: Parallel
  # With Parallel, a rolling update deletes the last pod even if no other is ready. ../../roll evicts instead.
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations:
        # Makes the pods count as outdated when the settings change.
        checksum/settings: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum }}
    spec:
      automountServiceAccountToken: false
      # A service named baton would otherwise set variables that look like Baton's own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 450
        fsGroup: 450
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: {{ .Release.Name }}}
      containers:
        - name: baton
          image: {{ .Values.image | quote }}
          imagePullPolicy: {{ .Values.imagePullPolicy }}
          args: [serve, --config, /settings/$(POD).toml]
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          ports:
            - {name: amqp, containerPort: 5672}
            - {name: core, containerPort: 61616}
            - {name: admin, containerPort: 8161}
            - {name: member, containerPort: 7450}
          livenessProbe:
            httpGet: {path: /health/alive, port: admin}
            timeoutSeconds: 5
          # The disruption budget counts ready pods, so a member that falls out of sync must show that soon.
          readinessProbe:
            httpGet: {path: /health/ready, port: admin}
            periodSeconds: 1
            failureThreshold: 1
          resources: {{ toJson .Values.resources }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/baton}
            - {name: settings, mountPath: /settings}
            - {name: secrets, mountPath: /secrets}
      volumes:
        - {name: settings, configMap: {name: {{ .Release.Name }}}}
        - {name: secrets, secret: {secretName: {{ .Values.secret | default .Release.Name }}, defaultMode: 288}}  # 0440
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.storage }}}
