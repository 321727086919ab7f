"""A real API server with its controllers, on loopback."""

import json
import os
import secrets
import ssl
import urllib.request

from bench.systems.processes import Process, accepts, run, wait_until

SERVER = "https://127.0.0.1:6443"


class Cluster:
    def __init__(self, folder):
        self.token = secrets.token_hex()
        key, tokens, kubeconfig = folder / "accounts.key", folder / "tokens", folder / "kubeconfig"
        certificate = folder / "apiserver.crt"  # The server makes it.
        run(["openssl", "genrsa", "-out", key])
        tokens.write_text(f"{self.token},admin,1,system:masters\n")
        run_with = {
            "etcd": [f"--data-dir={folder}/etcd", "--unsafe-no-fsync"],
            "kube-apiserver": [
                "--etcd-servers=http://127.0.0.1:2379",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                f"--cert-dir={folder}",
                f"--token-auth-file={tokens}",
                f"--service-account-key-file={key}",
                f"--service-account-signing-key-file={key}",
                f"--service-account-issuer={SERVER}",
            ],
            "kube-controller-manager": [
                f"--kubeconfig={kubeconfig}",
                "--controllers=statefulset,disruption,serviceaccount",
                "--leader-elect=false",
                "--secure-port=0",
            ],
        }
        etcd, server, controllers = (
            Process([name, *flags], folder / f"{name}.log") for name, flags in run_with.items()
        )
        self.processes = [controllers, server, etcd]
        etcd.start()
        server.start()
        wait_until("the API server listens", lambda: accepts(6443) or server.check_running())
        self.tls = ssl.create_default_context(cafile=certificate)

        os.environ["KUBECONFIG"] = str(kubeconfig)
        for setting in (
            ["set-cluster", "test", f"--server={SERVER}", f"--certificate-authority={certificate}"],
            ["set-credentials", "admin", f"--token={self.token}"],
            ["set-context", "test", "--cluster=test", "--user=admin"],
            ["use-context", "test"],
        ):
            run(["kubectl", "config", *setting])
        wait_until("the API server is ready", lambda: self.call("/api/v1/namespaces/default"))
        controllers.start()

    def call(self, path, patch=None):
        """Returns None if there is no such object, or it has changed meanwhile."""
        request = urllib.request.Request(
            SERVER + path,
            data=patch and json.dumps(patch).encode(),
            method="PATCH" if patch else "GET",
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/merge-patch+json"},
        )
        try:
            with urllib.request.urlopen(request, context=self.tls) as answer:
                return json.load(answer)
        except urllib.error.HTTPError as error:
            if error.code not in (404, 409):
                raise
            return None

    def pods(self):
        items = self.call("/api/v1/namespaces/default/pods")["items"]
        return {pod["metadata"]["name"]: pod for pod in items}

    def stop(self):
        for process in self.processes:
            process.kill()
