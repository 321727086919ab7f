"""Does a kubelet's work without containers: runs each pod as a process, and reports its readiness."""

import signal
import urllib.request

from bench.systems.processes import Process

NAMESPACE = "/api/v1/namespaces/default"


def address_of(pod_name):
    return f"127.0.0.{10 + int(pod_name.rsplit('-', 1)[1])}"


class Node:
    def __init__(self, cluster, folder, program):
        self.cluster = cluster
        self.folder = folder
        self.program = program
        self.running = {}  # By the pod's name: its UID and its process.
        self.held_down = set()
        self.ready = set()

    def step(self):
        pods = self.cluster.pods()
        for name, (uid, process) in list(self.running.items()):
            if name in self.held_down or name not in pods or pods[name]["metadata"]["uid"] != uid:
                process.signal(signal.SIGTERM)
                assert process.wait() == 0, process.output()
                del self.running[name]
        for name, pod in pods.items():
            if name not in self.running and name not in self.held_down:
                self.running[name] = pod["metadata"]["uid"], self._start(name, pod)
        self.ready = {name for name in self.running if self._probe(name, pods[name])}
        for name, pod in pods.items():
            conditions = [{"type": "Ready", "status": str(name in self.ready)}]
            status = {"phase": "Running", "conditions": conditions}
            version = {"resourceVersion": pod["metadata"]["resourceVersion"]}
            self.cluster.call(f"{NAMESPACE}/pods/{name}/status", {"metadata": version, "status": status})

    def _start(self, name, pod):
        # Each pod has a folder in place of its volumes, and a loopback address in place of its network.
        root = self.folder / name
        (root / "settings").mkdir(parents=True, exist_ok=True)
        for file, text in self.cluster.call(f"{NAMESPACE}/configmaps/baton")["data"].items():
            text = text.replace("0.0.0.0", address_of(name)).replace("/secrets/", f"{self.folder}/")
            (root / "settings" / file).write_text(text.replace("/var/lib/baton", str(root)))
        arguments = [
            each.replace("$(POD)", name).replace("/settings", f"{root}/settings")
            for each in pod["spec"]["containers"][0]["args"]
        ]
        process = Process([self.program, *arguments], root / "log")
        process.start()
        return process

    def _probe(self, name, pod):
        self.running[name][1].check_running()
        container = pod["spec"]["containers"][0]
        probe = container["readinessProbe"]["httpGet"]
        port = next(each["containerPort"] for each in container["ports"] if each["name"] == probe["port"])
        try:
            with urllib.request.urlopen(f"http://{address_of(name)}:{port}{probe['path']}", timeout=1):
                return True
        except OSError:
            return False

    def stop(self):
        for _, process in self.running.values():
            process.kill()
