from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, run
from tests.clients.pair_test_case import BUILD, HERE, PairTestCase, example


class Advertising(Baton):
    def _settings_of(self, node):
        return super()._settings_of(node) + f'advertise.amqp = "{LOOPBACK}:{node.amqp}"\n'


class QpidJmsTestCase(PairTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        listing = cls.folder / "classpath"
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
        run(
            [
                "mvn",
                "--batch-mode",
                "--quiet",
                "-f",
                HERE / "jms/pom.xml",
                goal,
                f"-Dmdep.outputFile={listing}",
            ]
        )
        cls.java = ["java", "-XX:TieredStopAtLevel=1", "-cp", listing.read_text()]

    def check_the_example(self):
        source = self.folder / "Orders.java"
        source.write_text(example("java"))
        self.check_example([*self.java, source])


class QpidJms(QpidJmsTestCase):
    def test_the_example_through_a_kill(self):
        self.check_the_example()

    def test_features(self):
        self.check_features([*self.java, HERE / "jms/Features.java"])


class FailoverServerList(QpidJmsTestCase):
    @classmethod
    def make_pair(cls, settings):
        return Advertising(cls.folder / "pair", BUILD / "baton", settings=settings)

    def urls(self):
        return self.pair.urls()[:1]

    def test_one_address_is_enough(self):
        self.check_the_example()
