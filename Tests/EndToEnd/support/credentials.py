import hashlib
import hmac
import time
from dataclasses import dataclass
from urllib.parse import quote, urlencode


@dataclass(frozen=True)
class Credentials:
    """An app's identity, and Pusher's ways of signing with it."""

    id: str
    key: str
    secret: str

    @classmethod
    def numbered(cls, number):
        return cls(str(number), f"key-{number}", f"s3cret-{number}")

    def sign(self, text):
        return hmac.new(self.secret.encode(), text.encode(), hashlib.sha256).hexdigest()

    def authorize(self, socket_id, channel, channel_data=None):
        """The data of a `pusher:subscribe` that admits this socket."""
        extra = {} if channel_data is None else {"channel_data": channel_data}
        signature = self.sign(":".join([socket_id, channel, *extra.values()]))
        return {"channel": channel, "auth": f"{self.key}:{signature}", **extra}

    def authenticate(self, socket_id, user_data):
        """The data of a `pusher:signin` that admits this socket."""
        signature = self.sign(f"{socket_id}::user::{user_data}")
        return {"auth": f"{self.key}:{signature}", "user_data": user_data}

    def signed_query(self, method, path, body=b"", **parameters):
        """`parameters` add to or replace the usual ones; one given as None is left out."""
        usual = {
            "auth_key": self.key,
            "auth_timestamp": int(time.time()),
            "auth_version": "1.0",
            "body_md5": hashlib.md5(body).hexdigest() if body else None,
        }
        query = {name: value for name, value in (usual | parameters).items() if value is not None}
        pairs = sorted((name.lower(), value) for name, value in query.items())
        signed = "&".join(f"{name}={value}" for name, value in pairs)
        return {"auth_signature": self.sign(f"{method}\n{path}\n{signed}")} | query

    def signed_target(self, method, path, body=b"", **parameters):
        return f"{quote(path)}?{urlencode(self.signed_query(method, path, body, **parameters))}"
