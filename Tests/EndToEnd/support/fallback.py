"""The HTTP transports of pusher-js, read the way that library reads them."""

import json
import random

from support import http
from support.client import ERROR, Client, Message

STREAMING, POLLING = TRANSPORTS = ("xhr_streaming", "xhr")

# pusher-js abandons a response that has grown past this many UTF-16 units.
STREAM_CAP = 262_144


class Session:
    """The frames of one fallback connection. Each request has a TCP connection of its own."""

    def __init__(self, app, transport, *, path="/pusher", key=None, protocol=7, version="1.1"):
        name = "".join(random.choices("0123456789abcdefghijklmnopqrstuv", k=8))
        key = key or app.credentials.key
        self.app = app.sticky()
        self.base = f"{app.prefix}{path}/app/{key}/{random.randrange(1000)}/{name}"
        self.stream = None
        self.headers = None
        self.response_count = 0
        self._target = f"{transport}?protocol={protocol}&client=js&version=8.6.0"
        self._transport = transport
        self._version = version
        self._frames = self._read_frames()

    def request(self, target, body=b""):
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        headers |= self.app.headers
        return http.request("POST", f"{self.base}/{target}", body, headers, self._version)

    def post(self, body):
        return self.app.exchange(self.request("xhr_send?t=1&n=1", body))

    def send(self, *messages):
        response = self.post(json.dumps(messages).encode())
        assert response.status == 204, response.text

    def receive(self):
        """The next frame. A request for more goes out only when all earlier frames are read."""
        return next(self._frames)

    def _read_frames(self):
        while True:
            self.stream = self.app.dial()
            self.stream.write(self.request(f"{self._target}&t=1&n={self.response_count}"))
            status, self.headers = http.read_head(self.stream)
            assert status == 200
            self.response_count += 1
            units = 0
            for line in lines(http.read_body(self.stream, self.headers)):
                yield line
                units += len(line.encode("utf-16-le")) // 2 + 1
                if self._transport == STREAMING and units > STREAM_CAP:
                    break
            else:
                if self._transport == STREAMING:
                    raise EOFError("the server ended the stream")
            self.stream.close()


def lines(pieces):
    unfinished = b""
    for piece in pieces:
        *finished, unfinished = (unfinished + piece).split(b"\n")
        yield from (line.decode() for line in finished)
    assert unfinished == b"", "a frame must end with a newline"


class FallbackClient(Client):
    def __init__(self, session):
        super().__init__(session.app, websocket=None)
        self.session = session
        assert session.receive() == "o"

    def send(self, event, **fields):
        self.session.send(json.dumps({"event": event, **fields}))

    def receive(self):
        while (frame := self.session.receive()) in ("h", "a[]"):
            pass
        assert frame.startswith("m"), f"expected a message, not {frame}"
        return Message.parse(json.loads(frame[1:]).encode())

    def closing_code(self):
        code = self.expect(ERROR).data["code"]
        frame = self.session.receive()
        assert frame.startswith("c"), f"expected a close frame, not {frame}"
        closed_with, reason = json.loads(frame[1:])
        assert (closed_with, type(reason)) == (code, str)
        return code


def begin(app, transport, **options):
    """A client that has read only the opening frame. `options` go to `Session`."""
    return FallbackClient(Session(app, transport, **options))


def connect(app, transport, **options):
    return begin(app, transport, **options).expect_greeting()


def subscriber(app, transport, channel, member=None):
    client = connect(app, transport)
    client.subscribe(channel, member)
    return client
