import shutil
import subprocess

from tests.clients.pair_test_case import HERE, PairTestCase, example


class GoAmqp(PairTestCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.project = shutil.copytree(HERE / "go", cls.folder / "go")
        (cls.project / "orders.go").write_text(example("go"))
        for name in ("orders", "features"):
            subprocess.run(["go", "build", f"{name}.go"], cwd=cls.project, check=True)

    def test_the_example_through_a_kill(self):
        self.check_example([self.project / "orders"])

    def test_features(self):
        self.check_features([self.project / "features"])
