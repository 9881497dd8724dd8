"""Most tests take `instance`. Those that need settings of their own start a `service`."""

import pytest

from support.push.service import Service
from support.push.world import Keys, World


@pytest.fixture(scope="session")
def push_keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("push-keys"))


@pytest.fixture
def world(push_keys, tmp_path, monkeypatch):
    """Stand-ins for the push gateways. A request that breaks their rules fails the test."""
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost")
    with World(push_keys, tmp_path) as world:
        yield world


@pytest.fixture
def service(world, belfry):
    """A push service that has yet to start."""
    return Service(belfry, world)


@pytest.fixture
def instance(service):
    """A Beams instance with the usual settings."""
    return service.start()
