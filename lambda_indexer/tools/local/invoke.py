"""Answers Lambda's Invoke API from the local server, so that commands work as they do on AWS."""

import json

from msgspec.structs import asdict
from werkzeug.wrappers import Request, Response

from lambda_indexer.errors import WheelIndexError
from lambda_indexer.operations.dispatch import run_action
from lambda_indexer.operations.services import Services
from lambda_indexer.operations.tasks import load_body
from lambda_indexer.storage.probe import DESCRIBE, Description
from lambda_indexer.tools.serve.hosted import Hosted

NAME = "wheel-index"
PATH = "/2015-03-31/functions/"


def invoke(hosted: Hosted, request: Request) -> Response:
    if request.path != f"{PATH}{NAME}/invocations":
        message = json.dumps({"Message": f"Function not found; the local one is {NAME}."})
        return Response(message, 404, {"x-amzn-ErrorType": "ResourceNotFoundException"})
    origin, config = hosted.origin, hosted.config
    try:
        if (payload := load_body(request.get_data(as_text=True) or "{}")) == DESCRIBE:
            description = Description(
                None, origin.bucket, origin.prefix, config.url, config.private
            )
            reply = asdict(description)
        else:
            reply = run_action(Services(hosted.index()), payload)
    except WheelIndexError as error:
        reply = {"error": str(error)}
    return Response(json.dumps(reply), content_type="application/json")
