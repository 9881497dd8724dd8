"""HTTP as bytes, so that a test can split, join or spoil requests."""

import json
from dataclasses import dataclass, field


def request(method, target, body=b"", headers=None, version="1.1"):
    """A header given as None is left out."""
    fields = {"Host": "localhost", "Content-Length": len(body) or None, **(headers or {})}
    lines = [f"{method} {target} HTTP/{version}"]
    lines += [f"{name}: {value}" for name, value in fields.items() if value is not None]
    return "\r\n".join([*lines, "", ""]).encode() + body


@dataclass
class Response:
    status: int
    text: str
    headers: dict = field(repr=False)

    @classmethod
    def read(cls, stream):
        status_line, *lines = stream.read_through(b"\r\n\r\n").decode().split("\r\n")[:-2]
        version, status, _ = status_line.split(" ", 2)
        assert version in ("HTTP/1.0", "HTTP/1.1")
        fields = (line.split(":", 1) for line in lines)
        headers = {name.lower(): value.strip() for name, value in fields}
        length = 0 if status.startswith("1") else int(headers["content-length"])
        return cls(int(status), stream.read(length).decode(), headers)

    def json(self):
        """The body of a success."""
        assert self.status == 200, self.text
        assert self.headers["content-type"].startswith("application/json")
        return json.loads(self.text)

    def refusal(self, status):
        """The explanation of a failure with this status."""
        assert self.status == status, self.text
        assert self.headers["content-type"].startswith("text/plain")
        return self.text


def exchange(stream, data):
    stream.write(data)
    return Response.read(stream)
