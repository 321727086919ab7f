"""Run by scripts/check-chart, in network and mount namespaces of its own."""

import os
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from bench.systems.baton import Baton
from bench.systems.processes import Process, run, wait_until
from tests.kubernetes.cluster import Cluster
from tests.kubernetes.node import Node, address_of

ROOT = Path(__file__).resolve().parents[2]
BATON = ROOT / "build/baton"
CHART = ROOT / "packaging/kubernetes/chart"
PODS = ["baton-0", "baton-1", "baton-2"]
HOSTS = [f"{pod}.baton.default.svc.cluster.local" for pod in PODS]
STATEFULSET = "/apis/apps/v1/namespaces/default/statefulsets/baton"
CLIENT = ["--url", ",".join(f"amqp://{host}" for host in HOSTS), "--user", "app"]


def check_values():
    run(["helm", "lint", "--strict", CHART, "--set", "zookeeper=zk"])
    for values, cause in {
        "members=3": "name the ensemble",
        "zookeeper=zk,minCopies=4": "minCopies is above members",
        "zookeeper=zk,members=6": "members",
        "zookeeper=zk,replicas=2": "replicas",
        "zookeeper=zk,clientHosts={a,b}": "one host for each of the 3 members",
    }.items():
        done = subprocess.run(["helm", "template", CHART, "--set", values], capture_output=True, text=True)
        assert done.returncode != 0 and cause in done.stderr, (values, done.stderr)
    outside = run(["helm", "template", CHART, "--set", "zookeeper=zk,clientHosts={a,b,c}"])
    assert 'core = "c:61616"' in outside


def check_upgrade(cluster, node, folder):
    def until(what, condition):
        wait_until(what, lambda: node.step() or condition(), pause=0.1)

    def uids(*names):
        return [cluster.pods().get(name, {}).get("metadata", {}).get("uid") for name in names]

    def lose(name):
        node.held_down = {name}
        until(f"{name} is not ready", lambda: cluster.call(STATEFULSET)["status"]["readyReplicas"] == 2)

    until("all members are ready", lambda: len(node.ready) == 3)
    run([BATON, "send", "orders", "before", *CLIENT])

    lose("baton-1")
    current, behind = uids("baton-0", "baton-2"), uids("baton-1")
    run(["helm", "upgrade", "baton", CHART, "--reuse-values", "--set", "settings=[limits]\nmax_queues=99"])
    roll = Process([CHART.parent / "roll", "baton"], folder / "roll.log")
    roll.start()
    until("roll waits", lambda: "baton-2 stays" in roll.output() and uids("baton-1") != behind)
    assert uids("baton-0", "baton-2") == current, "a current member was taken while another was away"
    run([BATON, "send", "orders", "during", *CLIENT])

    node.held_down = set()
    until("roll has ended", lambda: not roll.running)
    assert roll.wait() == 0 and len(node.ready) == 3, roll.output()
    assert not set(uids(*PODS)) & set(current)
    received = run([BATON, "receive", "orders", "--count", "2", *CLIENT])
    assert "before" in received and "during" in received, received
    print(roll.output(), end="")

    # The control: the same upgrade as a rolling update takes a current member.
    lose("baton-1")
    last = uids("baton-2")
    template = {"metadata": {"annotations": {"checksum/settings": "other"}}}
    cluster.call(STATEFULSET, {"spec": {"updateStrategy": {"type": "RollingUpdate"}, "template": template}})
    until("the rolling update takes baton-2", lambda: uids("baton-2") != last)


def main():
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        run(["ip", "link", "set", "lo", "up"])
        hosts = "".join(f"{address_of(pod)} {host}\n" for pod, host in zip(PODS, HOSTS, strict=True))
        (folder / "hosts").write_text(f"127.0.0.1 localhost {os.uname().nodename}\n{hosts}")
        run(["mount", "--bind", folder / "hosts", "/etc/hosts"])
        os.environ |= {"HOME": str(folder), "BATON_PASSWORD": "only ever used on loopback", "no_proxy": "*"}
        check_values()

        for secret in ("group.secret", "zookeeper.secret"):
            (folder / secret).write_text("only ever used on loopback")
        rights = ["--send", "#", "--receive", "#"]
        run(
            [BATON, "user", "add", "app", *rights, "--file", folder / "users.toml"],
            stdin=os.environ["BATON_PASSWORD"],
        )
        services = Baton(folder / "services", BATON)
        cleanup.callback(services.stop)
        zookeeper = services.start_zookeeper()
        cluster = Cluster(folder)
        cleanup.callback(cluster.stop)
        node = Node(cluster, folder, BATON)
        cleanup.callback(node.stop)

        run(["kubectl", "label", "namespace", "default", "pod-security.kubernetes.io/enforce=restricted"])
        run(["helm", "install", "baton", CHART, "--set", f"zookeeper={zookeeper}"])
        check_upgrade(cluster, node, folder)
        print("The chart's upgrade took no current member while another was away, and kept its messages.")


main()
