from support import fallback, load, nginx
from support.addresses import ONE_PER_SECOND, share_an_address

LOCATION = """
location /realtime/ {{
    proxy_pass http://127.0.0.1:{port};
    proxy_http_version 1.1;
    proxy_set_header Upgrade $http_upgrade;
    proxy_set_header Connection $connection_upgrade;
    proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
}}
"""


def test_clients_and_the_backend_work_through_nginx(belfry):
    app = belfry.serve_app(path_prefix="/realtime", trusted_proxies=["127.0.0.1"], **ONE_PER_SECOND)
    with nginx.running(belfry.directory / "nginx", LOCATION.format(port=app.server.port)) as port:

        def visitor(source, headers=None):
            return app.via(port=port, prefix="/realtime", source=source, headers=headers)

        # nginx buffers responses by default, so a stream flows only if Belfry asks it not to.
        clients = [
            visitor("127.0.1.1").subscriber("news"),
            fallback.subscriber(visitor("127.0.1.2"), fallback.STREAMING, "news"),
            fallback.subscriber(visitor("127.0.1.3"), fallback.POLLING, "news"),
        ]
        published = ["hello", *(load.large_data(number) for number in range(6))]
        for number, data in enumerate(published, 1):
            visitor(f"127.0.2.{number}").trigger("news", data=data)
            assert [client.receive().data for client in clients] == [data] * 3

        assert not share_an_address(lambda n: visitor(f"127.0.3.{n}"))
        assert share_an_address(lambda n: visitor("127.0.4.1", {"X-Forwarded-For": f"192.0.2.{n}"}))
