import shutil

from bench.systems.processes import run
from tests.clients.pair_test_case import HERE, PairTestCase, example


class Rhea(PairTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = shutil.copytree(HERE / "rhea", cls.folder / "rhea")
        run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", cls.project])

    def test_the_example_through_a_kill(self):
        (self.project / "orders.js").write_text(example("js"))
        self.check_example(["node", self.project / "orders.js"])

    def test_features(self):
        self.check_features(["node", self.project / "features.js"])
