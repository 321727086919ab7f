"""Compiles and runs the scenarios with Qpid JMS and Spring, which are the Java files of this folder."""

import json
import subprocess
from pathlib import Path

from bench.systems import processes

HERE = Path(__file__).parent
# A short run gains nothing from the optimising compiler.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def build(folder):
    """Returns the class path."""
    listing = folder / "classpath"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
    processes.run(
        ["mvn", "--batch-mode", "--quiet", "-f", HERE / "pom.xml", goal, f"-Dmdep.outputFile={listing}"]
    )
    javac = ["javac", *(f"-J{option}" for option in QUICK_JVM), "-encoding", "UTF-8", "-proc:none"]
    if subprocess.run([*javac, "-cp", listing.read_text(), "-d", folder, *HERE.glob("*.java")]).returncode:
        raise processes.Failure("the JMS scenarios do not compile")
    return f"{folder}:{listing.read_text()}"


def run(class_path, port, pattern):
    """Returns the result of each scenario whose name matches."""
    topics = [source.stem for source in sorted(HERE.glob("*.java"))]
    command = ["java", *QUICK_JVM, "-cp", class_path, "Runner", str(port), pattern.pattern, *topics]
    return json.loads(processes.run(command))
