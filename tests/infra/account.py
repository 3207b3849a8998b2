"""moto as an account that Terraform applies to, whose functions run the real handler."""

import json
import re
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

from moto.events.models import EventPattern
from moto.iam.access_control import PermissionResult
from moto.s3.models import FakeBucket
from moto.sqs.models import Queue
from werkzeug.wrappers import Request, Response

from lambda_indexer.tools.local.aws import DUMMY_CREDENTIALS, REGION, local_client
from lambda_indexer.tools.local.server import serve
from tests.infra.calls import Recorder
from tests.infra.terraform import ACCOUNT, Terraform
from tests.support.aws.endpoint import Endpoint
from tests.support.aws.function import Function
from tests.support.aws.poller import LocalQueue, polling
from tests.support.aws.stack import OWN_RUNTIME

_INVOKE = re.compile(r"/2015-03-31/functions/([\w-]+)/invocations")


class Account(ExitStack):
    def __init__(self, folder):
        super().__init__()
        for change in _changes_to_moto():
            self.enter_context(change)
        self.folder, self.recorder, self._moto = folder, Recorder(), Endpoint()
        self._moto.on_request = self.recorder
        self.endpoint = self.enter_context(serve(self._respond))
        self.client = cache(lambda service: local_client(service, self.endpoint))
        self._started = cache(self._start)

    def environment(self, access_key):
        return DUMMY_CREDENTIALS | {
            "AWS_ACCESS_KEY_ID": access_key,
            "AWS_ENDPOINT_URL": self.endpoint,
        }

    def terraform(self):
        """For the root module in the account's folder."""
        # The provider puts the account in front of S3 Control's host. A proxy keeps that here.
        proxy = {"HTTP_PROXY": self.endpoint, "HTTPS_PROXY": self.endpoint}
        return Terraform(self.folder, **self.environment("terraform"), **proxy).init()

    def function(self, name):
        """Runs with the environment that Terraform last set, and its name for an access key."""
        settings = self.client("lambda").get_function_configuration(FunctionName=name)
        return self._started(name, json.dumps(settings["Environment"]["Variables"]))

    def delivering(self, name):
        """Feeds the function from its enabled mappings."""
        mappings = self.client("lambda").list_event_source_mappings()
        batch_sizes = {
            self.queue(each["EventSourceArn"].rpartition(":")[2]): each["BatchSize"]
            for each in mappings["EventSourceMappings"]
            if each["State"] == "Enabled" and each["FunctionArn"].endswith(f":{name}")
        }
        return polling(self.client("sqs"), self.function(name), batch_sizes)

    def queue(self, name):
        url = self.client("sqs").get_queue_url(QueueName=name)["QueueUrl"]
        return LocalQueue(url, f"arn:aws:sqs:{REGION}:{ACCOUNT}:{name}")

    def _start(self, name, variables):
        function = Function()
        runtime_api = self.enter_context(serve(Endpoint(function))).removeprefix("http://")
        environment = self.environment(name) | json.loads(variables)
        environment |= {"AWS_LAMBDA_RUNTIME_API": runtime_api, "PYTHONUNBUFFERED": "1"}
        self.enter_context(function.running(OWN_RUNTIME, environment, self.folder / f"{name}.log"))
        return function

    def _respond(self, environ, start):
        request = Request(environ, populate_request=False)
        if match := _INVOKE.fullmatch(request.path):
            invocation = self.function(match[1]).invoke(request.get_data())
            headers = {"X-Amz-Function-Error": "Unhandled"} if invocation.failed else {}
            return Response(invocation.reply, headers=headers)(environ, start)
        return self._moto(environ, start)


def _changes_to_moto():
    # Its own mappings would take each message, and hand it to no real function.
    no_mappings = property(lambda queue: {}, lambda queue, value: None)
    yield patch.object(Queue, "lambda_event_source_mappings", no_mappings, create=True)
    # The bucket's policy demands TLS, and moto is on plain HTTP. The tests evaluate it instead.
    yield patch.object(FakeBucket, "get_permission", return_value=PermissionResult.NEUTRAL)
    # It takes a schedule, which has no pattern, to match every event, and then drops the event.
    matches = EventPattern.matches_event
    yield patch.object(
        EventPattern,
        "matches_event",
        lambda self, event: self.get_pattern() and matches(self, event),
    )
