"""Each test overloads a server of its own, under a `Watch`. `-rP` shows the peaks of memory."""

import resource

import pytest


@pytest.fixture(autouse=True)
def many_descriptors():
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    assert usual[1] >= 4096, "these tests need a hard limit of 4096 descriptors"
    resource.setrlimit(resource.RLIMIT_NOFILE, (usual[1], usual[1]))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, usual)


@pytest.fixture
def serve(belfry):
    """Starts a server whose timeouts are too long to come to its aid, and returns its app."""

    def serve(app=None, **settings):
        timeouts = ["request_timeout", "keep_alive_timeout", "activity_timeout"]
        return belfry.serve_app(app, **{"workers": 2, **dict.fromkeys(timeouts, 600), **settings})

    return serve
