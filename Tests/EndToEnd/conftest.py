"""Most tests take `app`. Those that need settings or a process of their own take `belfry`."""

import contextlib
from dataclasses import asdict

import pytest

from support import browser, sdk
from support.admin import Admin
from support.credentials import Credentials
from support.endpoint import Endpoint
from support.server import Launcher


@pytest.fixture
def belfry(tmp_path):
    """Starts servers for this test alone. Each must exit with 0 when the test is over."""
    with Launcher(tmp_path) as launcher:
        yield launcher


@pytest.fixture
def admin(belfry, monkeypatch):
    """The admin port of a server with one configured app, whose webhooks report leaves at once."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return Admin(belfry.serve_app(webhook_leave_seconds=0).server)


@pytest.fixture
def endpoints(monkeypatch):
    """Starts backends that receive webhooks."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(Endpoint(**options))


@pytest.fixture
def endpoint(endpoints):
    return endpoints()


@pytest.fixture(scope="module")
def unused_apps(request, tmp_path_factory):
    """One server for a file's tests, with enough apps that no two tests share a channel."""
    credentials = [Credentials.numbered(n + 1) for n in range(2 * len(request.session.items))]
    with Launcher(tmp_path_factory.mktemp("shared")) as launcher:
        server = launcher.serve([asdict(each) | {"client_events": True} for each in credentials])
        yield map(server.app, credentials)


@pytest.fixture
def app(unused_apps):
    """A fresh app with default limits and client events on. Its server must survive the test."""
    app = next(unused_apps)
    yield app
    app.server.hang_up()
    assert app.server.process.poll() is None, app.server.log
    assert app.server.get("/up").status == 200


@pytest.fixture
def other_app(app, unused_apps):
    """A second app on the same server."""
    return next(unused_apps)


@pytest.fixture
def backend(app, monkeypatch):
    """The official server SDK."""
    monkeypatch.setenv("no_proxy", app.server.host)
    return sdk.backend(app)


@pytest.fixture
def device(app, monkeypatch):
    """Connects Pysher clients."""
    monkeypatch.setenv("no_proxy", app.server.host)
    with contextlib.ExitStack() as stack:

        def connect(channels, events, member=None):
            device = sdk.Device(app, channels, events, member)
            stack.callback(device.disconnect)
            return device

        yield connect


@pytest.fixture(scope="module")
def chromium():
    with browser.chromium() as running:
        yield running


@pytest.fixture
def page(chromium):
    """A tab with session storage of its own."""
    with browser.watched_page(chromium) as page:
        yield page
