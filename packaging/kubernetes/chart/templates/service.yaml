apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  clusterIP: None
  # Members must find each other before any is ready.
  publishNotReadyAddresses: true
  selector: {app: {{ .Release.Name }}}
  ports:
    - {name: amqp, port: 5672}
    - {name: core, port: 61616}
    - {name: admin, port: 8161}
    - {name: member, port: 7450}
