"""nginx as a reverse proxy on loopback. It needs no privileges, and writes to one folder."""

import contextlib
import os
import shutil
import socket
import subprocess

from support.waiting import PATIENCE, wait_until

CONFIG = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temporary;
    fastcgi_temp_path temporary;
    proxy_temp_path temporary;
    scgi_temp_path temporary;
    uwsgi_temp_path temporary;
    map $http_upgrade $connection_upgrade {{
        default upgrade;
        "" close;
    }}
    server {{
        listen 127.0.0.1:{port} reuseport;
        {locations}
    }}
}}
"""


@contextlib.contextmanager
def running(directory, locations):
    """Yields the port of an nginx whose one server has these `location` blocks."""
    binary = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert binary, "nginx is not installed"
    directory.mkdir()
    # nginx cannot choose a free port. This socket holds one for it, and never listens.
    with socket.socket() as reservation:
        reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reservation.bind(("127.0.0.1", 0))
        port = reservation.getsockname()[1]
        (directory / "nginx.conf").write_text(CONFIG.format(port=port, locations=locations))
        process = subprocess.Popen([binary, "-p", directory, "-c", "nginx.conf", "-e", "stderr"])
        try:
            # The file is written once the port is open.
            wait_until(lambda: (directory / "nginx.pid").exists() or process.poll() is not None)
            assert process.poll() is None, "nginx did not start"
            yield port
        finally:
            process.kill()
            process.wait(PATIENCE)
