from bench.systems.processes import run
from tests.clients.pair_test_case import HERE, PairTestCase, example


class QpidJms(PairTestCase):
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

    def test_the_example_through_a_kill(self):
        source = self.folder / "Orders.java"
        source.write_text(example("java"))
        self.check_example([*self.java, source])

    def test_features(self):
        self.check_features([*self.java, HERE / "jms/Features.java"])
