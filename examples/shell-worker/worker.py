"""The smallest useful kalku worker: `compare` for shell scripts, tested by the test_*.sh beside them.

It patches the file for each cast and traces no reach, so every test counts as reaching every site.
"""

import hashlib
import json
import os
import queue
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

Message = dict[str, Any]
SWAPS = {b"-ge": "-gt", b"-gt": "-ge", b"-le": "-lt", b"-lt": "-le"}


def send(kind: str, **fields: Any) -> None:
    print(json.dumps({"type": kind, **fields}), flush=True)


class Worker:
    def __init__(self) -> None:
        self.keys: list[int] = []
        self.aborted = threading.Event()

    def hello(self, _: Message) -> None:
        send("ready", version=1, language="shell")

    def prepare(self, _: Message) -> None:
        send("prepared", toolchain="sh", fingerprint=hashlib.sha256(Path("/bin/sh").read_bytes()).hexdigest())

    def sites(self, request: Message) -> None:
        found = [
            {"file": file, "start": m.start(), "end": m.end(), "replacement": SWAPS[m[0]], "spell": "compare"}
            | {"enclosing": Path(file).stem}
            for file in request["files"]
            if not Path(file).name.startswith("test_")
            for m in re.finditer(rb"(?<= )-[gl][et](?= )", Path(file).read_bytes())
        ]
        send("sites", sites=found)

    def build(self, request: Message) -> None:
        self.keys = [site["key"] for site in request["sites"]]
        send("built")

    def baseline(self, _: Message) -> None:
        send("suite", id="sh", reached=self.keys)
        for test in sorted(map(str, Path().rglob("test_*.sh"))):
            began = time.monotonic()
            status = self.run(test)
            send("test", id=test, suite="sh", status=status, ms=1000 * (time.monotonic() - began))
        send("baseline")

    def cast(self, request: Message) -> None:
        site = request["site"]
        if not request["control"]:  # kalku puts the file back.
            source = Path(site["file"]).read_bytes()
            patched = source[: site["start"]] + site["replacement"].encode() + source[site["end"] :]
            Path(site["file"]).write_bytes(patched)
        send("running")
        ran = []
        for test in request["tests"]:
            ran.append(test)
            if (status := self.run(test)) != "passed":
                return send("cast", status=status, test=test, ran=ran)
        return send("cast", status="passed", ran=ran, loaded=True)

    def run(self, test: str) -> str:
        """Run one test, away from the protocol's two streams."""
        command = ["sh", Path(test).name]
        process = subprocess.Popen(
            command, cwd=Path(test).parent, stdin=subprocess.DEVNULL, stdout=sys.stderr, start_new_session=True
        )
        while process.poll() is None:
            if self.aborted.wait(0.002):
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
                return "aborted"
        return "passed" if process.returncode == 0 else "crashed" if process.returncode < 0 else "failed"


def main() -> None:
    worker = Worker()
    requests: queue.SimpleQueue[Message] = queue.SimpleQueue()

    def listen() -> None:
        for request in map(json.loads, sys.stdin):
            if request["type"] == "abort":
                worker.aborted.set()
            else:
                worker.aborted.clear()
                requests.put(request)
        requests.put({"type": "shutdown"})

    threading.Thread(target=listen, daemon=True).start()
    while (request := requests.get())["type"] != "shutdown":
        getattr(worker, request["type"])(request)
    os._exit(0)  # The listener is blocked in a read.


if __name__ == "__main__":
    main()
