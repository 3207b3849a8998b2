"""Events from `serve`, and from the commands beside it, to a webhook."""

import threading

import pytest
from werkzeug.wrappers import Request, Response

from lambda_indexer.errors import ConfigError, PartlySentError, StoreError
from lambda_indexer.rules.account.events import event
from lambda_indexer.storage import sending
from lambda_indexer.tools.webhook import webhook_sender
from tests.support.builds import A, whl
from tests.support.fronts import host  # noqa: F401
from tests.support.served import eventually

EVENT = event("release.out", (), "out", commit=A)


class Receiver:
    def __init__(self):
        self.status, self.events, self.logins = 200, [], set()

    @Request.application
    def __call__(self, request):
        self.logins.add(request.headers.get("Authorization"))
        self.events += [request.json] if self.status == 200 else []
        return Response(status=self.status, headers={"location": "/elsewhere"})

    def has(self, kind):
        return [each for each in self.events if each["type"] == kind]


def test_serve_sends_its_own_events_after_an_outage_and_those_of_a_command(hosting, host):  # noqa: F811
    receiver = Receiver()
    receiver.status = 503
    where = {"WHEEL_INDEX_WEBHOOK_URL": f"{host(receiver)}/s3cret-path"}
    with hosting.serving("--scan-every", "0.2", **where, WHEEL_INDEX_WEBHOOK_TOKEN="s3cret-token"):
        hosting.put(f"{A}/{whl('1.0')}")
        hosting.wait_for("stable/vllm/", whl("1.0"))
        eventually(lambda: "The webhook answered 503" in hosting.logged)
        receiver.status = 200
        assert eventually(lambda: receiver.has("release.out"))[0]["text"] == "vllm 1.0 is out."
        hosting.operate("yank", "--version", "1.0", "--reason", "it leaks")
        assert eventually(lambda: receiver.has("file.yanked"))[0]["reason"] == "it leaks"
        eventually(lambda: hosting.keys("_state/news/") == [])
    assert receiver.logins == {"Bearer s3cret-token"}
    assert "s3cret" not in hosting.logged


def test_a_redirect_is_a_failure_and_is_not_followed(host, monkeypatch):  # noqa: F811
    receiver = Receiver()
    receiver.status = 307
    monkeypatch.setenv("WHEEL_INDEX_WEBHOOK_URL", host(receiver))
    with pytest.raises(StoreError, match="answered 307"):
        webhook_sender()([EVENT])


@pytest.mark.parametrize(("status", "left"), [(400, "b"), (429, "bc")])
def test_only_what_the_receiver_did_not_take_is_left(host, monkeypatch, status, left):  # noqa: F811
    @Request.application
    def receiver(request):
        return Response(status=status if request.json["text"] == "b" else 204)

    monkeypatch.setenv("WHEEL_INDEX_WEBHOOK_URL", host(receiver))
    events = {text: event("release.out", text, text, commit=A) for text in "abc"}
    with pytest.raises(PartlySentError, match=f"answered {status}") as failure:
        webhook_sender()([*events.values()])
    assert failure.value.ids == {events[text].id for text in left}


def test_a_receiver_that_hangs_is_left_alone_for_a_while(host, monkeypatch):  # noqa: F811
    calls, freed = [], threading.Event()

    @Request.application
    def hang(request):
        calls.append(request.path)
        freed.wait(30)
        return Response()

    monkeypatch.setenv("WHEEL_INDEX_WEBHOOK_URL", host(hang))
    monkeypatch.setattr("lambda_indexer.tools.webhook.TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(sending, "_SLOW_SECONDS", 0.1)
    send = webhook_sender()
    for cause in ("cannot be reached", "a moment ago"):
        with pytest.raises(StoreError, match=cause):
            send([EVENT])
    assert eventually(lambda: calls) == ["/"]
    freed.set()


def test_an_address_with_no_scheme_is_refused_and_not_quoted(monkeypatch):
    monkeypatch.setenv("WHEEL_INDEX_WEBHOOK_URL", "chat.example.com/s3cret")
    with pytest.raises(ConfigError, match=r"^WHEEL_INDEX_WEBHOOK_URL must start with \S+ or \S+$"):
        webhook_sender()
