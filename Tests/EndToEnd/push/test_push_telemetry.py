from support.admin import Admin


def test_the_admin_port_shows_a_push_and_its_outcome(service, instance):
    admin = Admin(service.server)
    stream = admin.watch(kinds="push")
    instance.device("fcm", "news")
    publish = instance.publish("news")
    assert next(stream)["summary"] == f"{publish} to fcm: accepted"
    instance.outcome(publish)
    shown = admin.get("apps/1/push")
    assert (shown["devices"]["total"], shown["publishes"][0]["accepted"]) == (1, 1)
    assert admin.metrics()['belfry_push_requests_total{app_id="1",outcome="accepted"}'] == 1
