"""Points the Autobahn suite at the echo server and judges its report. run.sh starts this."""

import argparse
import json
import re
import signal
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

AGENT = "Belfry"

# The suite's verdicts, best first. Any other is a failure, even UNIMPLEMENTED, which is how a
# server that declines compression would otherwise get through.
PASSING = ("OK", "INFORMATIONAL", "NON-STRICT")


@contextmanager
def running(*command: str | Path) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def run_suite(wstest: Path, port: int, patterns: list[str], reports: Path) -> list[str]:
    """Returns the cases that the suite set out to run."""
    spec = reports / "spec.json"
    server = {"agent": AGENT, "url": f"ws://127.0.0.1:{port}"}
    spec.write_text(json.dumps({"outdir": str(reports), "servers": [server], "cases": patterns}))

    planned: list[str] = []
    python = wstest.with_name("python")
    with running(python, "-u", wstest, "--mode", "fuzzingclient", "--spec", spec) as suite:
        for line in suite.stdout:
            if line.startswith("Cases = "):
                planned = re.findall(r"\d+(?:\.\d+)+", line)
                if not planned:
                    return []  # With nothing to do, the suite would never exit.
            else:
                print(line, end="", flush=True)
        if suite.wait() != 0:
            sys.exit(f"The suite exited with {suite.returncode}.")
    return planned


def verdict(result: dict[str, str] | None) -> str:
    """The worse of a case's two verdicts: on the exchange, and on the close."""
    if result is None:
        return "NOT RUN"
    both = (result["behavior"], result["behaviorClose"])
    return max(both, key=lambda name: PASSING.index(name) if name in PASSING else len(PASSING))


def judge(planned: list[str], reports: Path) -> bool:
    index = reports / "index.json"
    results = json.loads(index.read_text()).get(AGENT, {}) if index.exists() else {}
    if not planned or not results:
        print("No case ran.")
        return False

    # The suite exits with 0 when it can no longer connect, so go by the plan, not the report.
    verdicts = {case: verdict(results.get(case)) for case in planned}
    for case, name in verdicts.items():
        if name != "OK":
            print(f"{case}: {name}")

    counts = Counter(verdicts.values())
    failed = len(verdicts) - sum(counts[name] for name in PASSING)
    passed = ", ".join(f"{counts[name]} {name.lower()}" for name in PASSING)
    print(f"{len(verdicts)} cases: {passed}, {failed} failed")
    print(f"Report: {reports / 'index.html'}")
    return failed == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("echo_server", type=Path)
    parser.add_argument("wstest", type=Path)
    parser.add_argument("reports", type=Path, help="a folder to create")
    parser.add_argument("cases", nargs="*", default=["*"])
    arguments = parser.parse_args()

    # Unwind on SIGTERM too, so that neither child is left behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    arguments.reports.mkdir(parents=True)

    with running(arguments.echo_server) as server:
        port = server.stdout.readline().strip()
        if not port.isdigit():
            sys.exit("The echo server did not print its port.")
        planned = run_suite(arguments.wstest, int(port), arguments.cases, arguments.reports)
        passed = judge(planned, arguments.reports)
        if server.poll() is not None:
            sys.exit(f"The echo server exited with {server.returncode} during the run.")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
