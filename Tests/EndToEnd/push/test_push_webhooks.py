"""What Beams tells a backend about its publishes."""

import base64
import hmac
import json
from datetime import datetime

import pytest

from support.endpoint import Endpoint
from support.push.instance import notification
from support.push.wire import Reply
from support.waiting import wait_until

SECRET = "the webhook's own"
ATTEMPT = "v1.PublishToUsersAttempt"
ACKNOWLEDGEMENT, OPEN = "v1.UserNotificationAcknowledgement", "v1.UserNotificationOpen"


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


def serve(service, endpoint, **options):
    return service.start(webhooks=[{"url": endpoint.url, "secret": SECRET, **options}])


def bodies(endpoint, count):
    wait_until(lambda: len(endpoint.accepted) >= count)
    return [json.loads(delivery.body) for delivery in endpoint.accepted]


def test_a_publish_to_users_is_summed_up_in_a_signed_webhook(service, endpoint):
    instance = serve(service, endpoint, custom_data={"team": "rides"})
    instance.device("fcm", "news", user="ann")
    for user in ["ann", "bob"]:
        instance.device("web", user=user).will_get(Reply(400))
    instance.deliver("news")
    publish = instance.deliver_to_users("ann", "bob", "cat")["publishId"]

    [body], [delivery] = bodies(endpoint, 1), endpoint.accepted
    assert body["payload"] == {
        "instance_id": instance.id,
        "publish_id": publish,
        "users_delivered_to_gateway": ["ann"],
        "users_gateway_failed": ["bob"],
        "users_no_devices": ["cat"],
    }
    assert body["custom_data"] == {"team": "rides"}
    metadata, headers = body["metadata"], delivery.headers
    assert metadata.keys() == {"created_at", "event_type", "event_id", "product"}
    assert (metadata["event_type"], metadata["product"]) == (ATTEMPT, "beams")
    created = datetime.strptime(metadata["created_at"], "%Y-%m-%dT%H:%M:%S%z")
    assert created.timestamp() == pytest.approx(datetime.now().timestamp(), abs=60)
    signature = hmac.digest(SECRET.encode(), delivery.body, "sha1").hex()
    assert (headers["Webhook-Signature"], headers["Webhook-Event-Type"]) == (signature, ATTEMPT)
    assert (headers["User-Agent"], len(headers["Webhook-ID-UUID"])) == ("pusher-webhooks", 36)


def test_a_users_reports_are_passed_on_once_and_under_their_real_id(service, endpoint):
    instance = serve(service, endpoint, events=[ACKNOWLEDGEMENT, OPEN])
    anns, anonymous = instance.device("apns", user="ann"), instance.device("apns")
    publish = instance.deliver_to_users("ann")["publishId"]
    for event in ["Delivery", "Delivery", "Open"]:
        anonymous.report(event, publish, userId="bob").json()
        anns.report(event, publish, userId="bob").json()
    wait_until(lambda: not service.sql("SELECT id FROM pooled_jobs"))
    told = bodies(endpoint, 2)
    assert sorted(body["metadata"]["event_type"] for body in told) == [ACKNOWLEDGEMENT, OPEN]
    payload = {"instance_id": instance.id, "publish_id": publish, "user_id": "ann"}
    assert [body["payload"] for body in told] == [payload] * 2


def test_a_webhook_is_retried_on_beams_schedule_and_then_dropped(service, endpoint):
    endpoint.status = 500
    serve(service, endpoint).deliver_to_users("ann")
    for delay in [10, 30, 120, 300]:
        assert delay * 0.4 < service.seconds_until_retry() <= delay
        service.skip_to_retry()
    wait_until(lambda: not service.sql("SELECT id FROM pooled_jobs"))
    assert len(endpoint.attempts) == 5
    assert (
        len({(each.headers["Webhook-Request-ID-UUID"], each.body) for each in endpoint.attempts})
        == 1
    )


def test_a_publishs_webhook_url_hears_of_its_start_and_its_results(instance, endpoint):
    instance.devices("news")
    instance.device("fcm", "news").will_get(Reply(400))
    payloads = notification(platforms=["apns", "fcm"])
    payloads["webhookUrl"] = endpoint.url.replace("//", "//ann:p%40ss@")
    publish = instance.beams.publish_to_interests(["news"], payloads)["publishId"]
    common = {"publishId": publish, "requestBody": {"interests": ["news"]} | payloads}
    results = {
        "apns": {"numSuccessfulPublishes": 1, "numFailedPublishes": 0},
        "fcm": {"numSuccessfulPublishes": 1, "numFailedPublishes": 1},
    }
    assert sorted(bodies(endpoint, 2), key=len) == [
        common | {"status": "STARTED"},
        common | {"status": "FINISHED", "results": results},
    ]
    basic = f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert [delivery.headers["Authorization"] for delivery in endpoint.accepted] == [basic] * 2
