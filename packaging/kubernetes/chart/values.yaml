# The ZooKeeper ensemble, such as "zk-0.zk:2181,zk-1.zk:2181,zk-2.zk:2181". Required.
zookeeper: ""
# The group's name in ZooKeeper, where no other group may have it. Default: the release's name.
group: ""
# A Secret with the keys group.secret, zookeeper.secret and users.toml, mounted at /secrets. Default: the release's name.
secret: ""

# From 2 to 5. Each needs a node of its own.
members: 3
# A send is acknowledged once so many members have synced it. Keep it below `members`, or a restart holds up sends.
minCopies: 2

# For clients outside the cluster: the host under which they reach each member, in the order of the pods.
# Members tell clients these hosts for a failover. Default: the pods' own names.
clientHosts: []
clusterDomain: cluster.local

# Further tables of Baton's settings, such as [tls] or [limits], as TOML.
settings: ""

# Built from ../Dockerfile.
image: baton
imagePullPolicy: IfNotPresent
storage: 20Gi
storageClass: ""
# Half of the memory limit becomes Baton's memory budget.
resources:
  requests: {cpu: "1", memory: 2Gi}
  limits: {memory: 2Gi}
