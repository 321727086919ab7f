"""Logging in with a client certificate: Qpid JMS over SASL EXTERNAL, and Artemis's client over Core."""

import re
import tempfile
import unittest
from pathlib import Path

from bench.systems import artemis
from bench.systems.baton import Baton, toml
from bench.systems.processes import LOOPBACK, run
from tests.clients.core_clients import QUICK_JVM
from tests.clients.pair_test_case import BUILD, HERE

PASSWORD = "loopback"


class Certificates(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        artemis.install()
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="baton-certificates-")))
        baton = Baton(cls.folder / "baton", BUILD / "baton", pair=False, core=True)
        cls.addClassCleanup(baton.stop)
        baton.make_certificate()
        cls.trust_store = cls.folder / "trust.p12"
        store = ["-keystore", cls.trust_store, "-storepass", PASSWORD]
        run(["keytool", "-importcert", "-noprompt", "-file", baton.certificate, *store])
        for name in "shop", "stranger":
            cls.issue(name, baton)

        users = cls.folder / "users"
        run([baton.program, "user", "add", "ops", "--administer", "#", "--file", users], stdin=PASSWORD)
        baton.settings = toml(
            {
                "tls.certificate_file": str(baton.certificate),
                "tls.key_file": str(baton.key),
                "tls.ca_file": str(baton.certificate),
                "tls.amqp.require_client_certificate": True,
                "tls.core.require_client_certificate": True,
                "tls.admin.enabled": False,
                "security.users_file": str(users),
                "security.allow_anonymous": ["admin"],
            }
        )
        baton.start()
        for command in (
            "access set-user shop --certificate CN=shop,O=Example --no-password --roles apps",
            "access set-rights # --send apps --receive apps --create apps",
            "access set-rights payroll.# --send hr --receive hr",
            "queue create payroll",
        ):
            baton.command(*command.split())
        (cls.member,) = baton.nodes

    @classmethod
    def issue(cls, name, authority):
        """Makes a key store with a certificate that the member trusts."""
        key, certificate, store = (cls.folder / f"{name}.{suffix}" for suffix in ("key", "pem", "p12"))
        request = f"openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /O=Example/CN={name}".split()
        issuer = ["-CA", authority.certificate, "-CAkey", authority.key]
        run([*request, *issuer, "-addext", "basicConstraints=CA:FALSE", "-keyout", key, "-out", certificate])
        export = f"openssl pkcs12 -export -passout pass:{PASSWORD}".split()
        run([*export, "-in", certificate, "-inkey", key, "-out", store])

    def check(self, url):
        """`url` has {keys} for the key store."""
        urls = [url.format(keys=self.folder / f"{name}.p12") for name in ("shop", "stranger")]
        java = ["java", *QUICK_JVM, "-cp", f"{artemis.HOME}/lib/*", HERE / "jms/Certificates.java"]
        results = re.findall(r"^result (.*)", run([*java, *urls], timeout=120), re.MULTILINE)
        self.assertEqual(results, ["orders allowed, payroll refused", "login refused"])

    def test_qpid_jms(self):
        self.check(
            f"amqps://{LOOPBACK}:{self.member.amqp}?amqp.saslMechanisms=EXTERNAL"
            f"&transport.trustStoreLocation={self.trust_store}&transport.trustStorePassword={PASSWORD}"
            f"&transport.keyStoreLocation={{keys}}&transport.keyStorePassword={PASSWORD}"
        )

    def test_core(self):
        self.check(
            f"tcp://{LOOPBACK}:{self.member.core}?sslEnabled=true"
            f"&trustStorePath={self.trust_store}&trustStorePassword={PASSWORD}"
            f"&keyStorePath={{keys}}&keyStorePassword={PASSWORD}"
        )
