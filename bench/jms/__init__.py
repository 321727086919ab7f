"""Compiles and runs the JMS load, which is the Java files in this folder."""

import json
import select
import subprocess
from contextlib import suppress
from pathlib import Path

from bench.generator import Options
from bench.systems.processes import PATIENCE, Failure, last_line, run

HERE = Path(__file__).resolve().parent
# The clients that are measured are those whose behaviour is compared.
LIBRARIES = HERE.parent.parent / "tests/compare/jms/pom.xml"


def build(folder: Path) -> str:
    """Returns the class path."""
    folder.mkdir(parents=True, exist_ok=True)
    listing = folder / "classpath"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
    run(["mvn", "--batch-mode", "--quiet", "-f", LIBRARIES, goal, f"-Dmdep.outputFile={listing}"])
    run(["javac", "-proc:none", "-cp", listing.read_text(), "-d", folder, *sorted(HERE.glob("*.java"))])
    return f"{folder}:{listing.read_text()}"


class JmsGenerator:
    """One JVM for every run, so that each broker meets an equally warm client. A failure replaces it."""

    def __init__(self, folder: Path) -> None:
        self._class_path = build(folder)
        self._log = folder / "load.log"
        self._java: subprocess.Popen[str] | None = None

    def _start(self) -> subprocess.Popen[str]:
        java = ["java", "-Xms512m", "-Xmx512m", "-XX:+UseSerialGC", "-cp", self._class_path, "Load"]
        with self._log.open("a") as log:
            return subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *java],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    def run(self, options: Options, seconds: float, warmup: float) -> dict[str, float]:
        """Returns "rate" in messages/s, and "cpu" in µs for each message."""
        self._java = java = self._java or self._start()
        assert java.stdin and java.stdout
        request = options | {"duration_ms": round(1000 * seconds), "warmup_ms": round(1000 * warmup)}
        with suppress(BrokenPipeError):
            print(*(f"{name}={value}" for name, value in request.items()), file=java.stdin, flush=True)
        answered = select.select([java.stdout], [], [], warmup + seconds + PATIENCE)[0]
        answer = java.stdout.readline() if answered else "hangs"
        if not answer.startswith("{"):
            self.stop()
            raise Failure(f"the JMS load {last_line(answer or 'ended')}")
        return dict(json.loads(answer))

    def stop(self) -> None:
        if self._java is not None:
            self._java.kill()
            self._java.communicate()
            self._java = None
