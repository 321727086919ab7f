"""Times `baton import messages --file` on an export that it writes: python3 -m bench.import_messages"""

import argparse
import base64
import json
import os
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

from bench.systems.baton import Baton
from bench.systems.processes import LOOPBACK, Failure, wait_until

BINDING = '<queue-binding address="q" filter-string="" name="q" id="1" routing-type="ANYCAST"/>'
MESSAGE = """
      <message id="{number}" priority="4" expiration="0" timestamp="1" type="bytes" user-id="{id}">
         <properties>
            <property name="__AMQ_CID" value="{id}" type="simple-string"/>
            <property name="_AMQ_ROUTING_TYPE" value="1" type="byte"/>
            <property name="number" value="{number}" type="long"/>
         </properties>
         <queues>
            <queue name="q"/>
         </queues>
         <body>
            <![CDATA[{body}]]>
         </body>
      </message>"""


def write_export(file: Path, messages: int, size: int) -> None:
    with file.open("w") as out:
        out.write(f"<activemq-journal><bindings>{BINDING}</bindings><messages>")
        for number in range(messages):
            body = base64.urlsafe_b64encode(os.urandom(size)).decode()
            out.write(MESSAGE.format(number=number, id=uuid.uuid4(), body=body))
        out.write("</messages></activemq-journal>")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=Path("build/baton"))
    parser.add_argument("--messages", type=int, default=200_000)
    parser.add_argument("--size", type=int, default=1024)
    parser.add_argument("--pair", action="store_true", help="import into a replicated pair")
    parser.add_argument("--kill", action="store_true", help="kill the pair's live member midway")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="baton-import-") as folder:
        export = Path(folder, "export.xml")
        write_export(export, options.messages, options.size)
        baton = Baton(Path(folder, "baton"), options.program.resolve(), pair=options.pair or options.kill)
        try:
            baton.start()
            command = [str(baton.program), "import", "messages", "--file", str(export)]
            command += ["--url", ",".join(baton.urls())]
            command += [f"--admin={LOOPBACK}:{port}" for port in baton.admin.values()]
            began = time.monotonic()
            with subprocess.Popen(command) as importer:
                if options.kill:
                    wait_until("a quarter is imported", lambda: depth(baton) > options.messages / 4)
                    baton.wait_for_live().process.kill()
                _, status, usage = os.wait4(importer.pid, 0)
            seconds = time.monotonic() - began
            if status != 0 or depth(baton) != options.messages:
                raise Failure("the import failed")
        finally:
            baton.stop()
    print(
        f"{options.messages / seconds:.0f} messages/s, {usage.ru_maxrss / 1024:.0f} MiB at most, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of processor time in {seconds:.1f} s, "
        f"load {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores"
    )


def depth(baton: Baton) -> int:
    queues = json.loads(baton.command("queue", "list", "--json"))
    return sum(queue["depth"] for queue in queues if queue["name"] == "q")


if __name__ == "__main__":
    main()
