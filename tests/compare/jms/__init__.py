"""Compiles and runs the scenarios with JMS and Spring, which are the Java files in and under this folder."""

import json
import os
import subprocess
from pathlib import Path

from bench.systems import processes

HERE = Path(__file__).parent
SOURCES = sorted(HERE.rglob("*.java"))
# A short run gains nothing from the optimising compiler.
QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]


def build(folder, old):
    """Returns the class path. `old` chooses the version of Artemis's client."""
    folder.mkdir()
    listing = folder / "classpath"
    goal = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
    maven = ["mvn", "--batch-mode", "--quiet", "-f", HERE / "pom.xml", *(["-Pold"] if old else [])]
    quick_start = {"MAVEN_OPTS": " ".join(QUICK_JVM)}
    processes.run([*maven, goal, f"-Dmdep.outputFile={listing}"], env=quick_start | os.environ)
    javac = ["javac", *(f"-J{option}" for option in QUICK_JVM), "-encoding", "UTF-8", "-proc:none"]
    if subprocess.run([*javac, "-cp", listing.read_text(), "-d", folder, *SOURCES]).returncode:
        raise processes.Failure("the JMS scenarios do not compile")
    return f"{folder}:{listing.read_text()}"


def run(folder, sets, node, pattern):
    """Returns the result of each scenario of those sets whose name matches. One set runs at a time."""
    class_paths, results = {}, {}
    for name in sorted(sets):
        old = name == "core-old"
        if old not in class_paths:
            class_paths[old] = build(folder / f"classes-{name}", old)
        java = ["java", *QUICK_JVM, "-cp", class_paths[old]]
        arguments = [name, str(node.amqp), str(node.core), pattern.pattern, *(file.stem for file in SOURCES)]
        results |= json.loads(processes.run([*java, "Runner", *arguments]))
    return results
