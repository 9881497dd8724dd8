"""Every scenario of belfry-bench at a small size. These check correctness, and never speed."""

import json
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from support.server import BINARY, environment
from support.waiting import PATIENCE, wait_until

ROOT = Path(__file__).parents[2]
BENCH = BINARY.with_name("belfry-bench")
SMALL = ["--connections=60", "--warm-up=0.1", "--seconds=0.4", f"--time-limit={4 * PATIENCE}"]


def command(app, scenario, *flags, prefix=""):
    server, credentials = app.server, app.credentials
    return [
        *(BENCH, scenario, *SMALL, f"--url=ws://{server.host}:{server.port}{prefix}"),
        *(f"--id={credentials.id}", f"--key={credentials.key}", f"--secret={credentials.secret}"),
        *(f"--pid={server.process.pid}", *flags),
    ]


def run(arguments):
    return subprocess.run(
        arguments, env=environment({}), capture_output=True, text=True, timeout=10 * PATIENCE
    )


def figures(*arguments, **options):
    """Of a run that must be free of faults."""
    finished = run([*command(*arguments, **options), "--json"])
    assert finished.returncode == 0, finished.stdout + finished.stderr
    report = json.loads(finished.stdout)
    assert set(report["faults"].values()) == {0}
    return report["figures"]


@pytest.mark.parametrize(
    ("scenario", "figure"),
    [
        ("fanout", "deliveries_per_s"),
        ("unicast", "triggers_per_s"),
        ("paced", "server_us_per_delivery"),
        ("idle", "server_memory_mib"),
        ("connect", "server_us_per_connect"),
        ("reconnect", "all_back_s"),
        ("presence", "server_ns_per_byte"),
        ("rooms", "server_us_per_leave"),
    ],
)
def test_a_scenario_runs_without_faults(app, scenario, figure):
    assert figures(app, scenario)[figure] > 0


def test_the_silent_are_closed_and_the_others_stay(belfry):
    app = belfry.serve_app(activity_timeout=1, pong_timeout=2)
    assert figures(app, "heartbeat", "--pong-timeout=2")["silent_clients"] == 6


@pytest.mark.parametrize(("backlog", "evicted"), [(1 << 30, 0), (1 << 20, 1)])
def test_a_slow_reader_catches_up_or_is_evicted(belfry, backlog, evicted):
    """A fixed rate makes it 12 MB on any machine, which is more than the kernel will hold."""
    app = belfry.serve_app(max_backlog_bytes=backlog, max_total_backlog_bytes=1 << 32, workers=1)
    load = ["--connections=2", "--size=20000", "--rate=200", "--stall=3"]
    assert figures(app, "slow-readers", *load)["evicted_clients"] == evicted


def test_frames_may_span_reads_and_be_compressed(app):
    assert figures(app, "paced", "--size=100000")["bytes_per_delivery"] > 100_000
    assert figures(app, "paced", "--size=100000", "--compress")["bytes_per_delivery"] < 10_000


def test_the_url_may_have_a_prefix(belfry):
    assert figures(belfry.serve_app(path_prefix="/realtime"), "unicast", prefix="/realtime")


def test_a_stray_event_fails_the_run(app):
    arguments = command(app, "paced", "--seconds=3")
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as bench:
        wait_until(lambda: app.subscription_count("bench-00000000") == 60)
        app.trigger("bench-00000000", "bench-event", "not what was sent")
        assert "FAILED: 60 damaged." in bench.communicate()[0]
    assert bench.returncode == 1


@pytest.mark.parametrize(
    ("scenario", "flag", "message"),
    [
        ("fan", "--json", "must be a scenario: fanout, "),
        ("fanout", "--conns=5", "unknown option --conns"),
        ("fanout", "--size=1", "--size takes a whole number from 64"),
        ("fanout", "--key=wrong", "4001"),
        ("fanout", "--secret=wrong", "a trigger was answered with 401"),
        ("unicast", "--secret=wrong", "Invalid signature"),
        ("fanout", "--time-limit=0", "--time-limit passed while connecting"),
        ("restart", "--json", "restart needs a command"),
    ],
)
def test_a_run_without_a_result_says_why(app, scenario, flag, message):
    finished = run(command(app, scenario, flag))
    assert (finished.returncode, finished.stdout) == (2, "")
    assert message in finished.stderr


def test_a_server_that_is_not_listening_is_named(app):
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{reserved.getsockname()[1]}"
        finished = run(command(app, "fanout", f"--url=ws://{address}"))
    assert finished.returncode == 2
    assert address in finished.stderr


def test_the_driver_runs_a_restart_and_the_variants_and_fills_in_the_page(tmp_path):
    page = Path(shutil.copy(ROOT / "docs/performance.md", tmp_path))
    options = ["--only", "restart", "variants", "--pairs=1", "--scale=0.01", f"--docs={tmp_path}"]
    programs = [f"--belfry={BINARY}", f"--bench={BENCH}"]
    finished = run([sys.executable, ROOT / "Benchmarks/compare", *options, *programs])
    assert finished.returncode == 0, finished.stderr
    for case in ["restart", "fanout, TLS", "idle, TLS", "paced, plain send()"]:
        assert f"| {case} " in finished.stdout
    assert all(line in page.read_text() for line in finished.stdout.splitlines())
