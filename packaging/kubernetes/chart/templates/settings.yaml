{{- $members := int .Values.members }}
{{- if gt (int .Values.minCopies) $members }}
  {{- fail "minCopies is above members, so no send could be acknowledged" }}
{{- end }}
{{- if and .Values.clientHosts (ne (len .Values.clientHosts) $members) }}
  {{- fail (printf "clientHosts needs one host for each of the %d members" $members) }}
{{- end }}
{{- $domain := printf "%s.%s.svc.%s" .Release.Name .Release.Namespace .Values.clusterDomain }}
{{- $peers := list }}
{{- range until $members }}
  {{- $peers = append $peers (printf "%s-%d.%s:7450" $.Release.Name . $domain) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
{{- range $number := until $members }}
  {{- $pod := printf "%s-%d" $.Release.Name $number }}
  {{- $host := printf "%s.%s" $pod $domain }}
  {{- $clientHost := $host }}
  {{- if $.Values.clientHosts }}{{ $clientHost = index $.Values.clientHosts $number }}{{ end }}
  {{ $pod }}.toml: |
    name = "{{ $pod }}"
    data_dir = "/var/lib/baton/data"

    [listen]
    amqp = "0.0.0.0:5672"
    core = "0.0.0.0:61616"
    admin = "0.0.0.0:8161"
    member = "0.0.0.0:7450"

    [advertise]
    amqp = "{{ $clientHost }}:5672"
    core = "{{ $clientHost }}:61616"
    admin = "{{ $host }}:8161"
    member = "{{ $host }}:7450"

    [ha]
    group = {{ $.Values.group | default $.Release.Name | toJson }}
    role = "{{ eq $number 0 | ternary "primary" "backup" }}"
    min_copies = {{ int $.Values.minCopies }}
    zookeeper = {{ required "name the ensemble: --set zookeeper=HOST:PORT" $.Values.zookeeper | toJson }}
    zookeeper_secret_file = "/secrets/zookeeper.secret"
    peers = {{ toJson $peers }}
    secret_file = "/secrets/group.secret"

    [security]
    users_file = "/secrets/users.toml"

    [log]
    format = "json"
    {{- $.Values.settings | nindent 4 }}
{{- end }}
