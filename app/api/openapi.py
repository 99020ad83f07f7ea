"""The OpenAPI document: FastAPI's, completed with summaries, scopes, errors and examples."""

import json
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from app.api import contents, problems
from app.api.parameters import SECURITY_SCHEME

DESCRIPTION = """
POST the GPS trajectories that you have, and poll the job. Then GET the roads driven, a behaviour
label for each slice of driving, drivers' scorecards, and where a driver is heading.

Every `/v1` call needs the header `Authorization: Bearer KEY`. Errors are RFC 9457 problem
documents. A list has `items` and the URL of its `next` page. Times are ISO 8601 in UTC, and a
field's name carries its unit. A parameter or field that a call does not know is refused.

The example replies were recorded from a simulated fleet, and their lists are cut short.
"""

# For each operation id, a `request` and a `response`, each by media type.
# `python -m tests.service.record_examples` writes this file.
EXAMPLES = Path(__file__).with_name("examples.json")

Json = dict[str, Any]


def install(app: FastAPI) -> None:
    generate = app.openapi
    app.openapi = cache(lambda: _completed(generate()))  # type: ignore[method-assign]


def _completed(document: Json) -> Json:
    examples = json.loads(EXAMPLES.read_bytes())
    for operations in document["paths"].values():
        for operation in operations.values():
            _describe(operation)
            _add_examples(operation, examples.get(operation["operationId"], {}))
            _use_problem_documents(operation["responses"])
    contents.arrange(document)
    schemas = document["components"]["schemas"]
    schemas["Problem"] = problems.Problem.model_json_schema()
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    for field in (f for schema in schemas.values() for f in schema.get("properties", {}).values()):
        if field.get("format") == "time":  # which would need an offset, where ours are local
            del field["format"]
            field["pattern"] = r"^([01]\d|2[0-3]):[0-5]\d(:[0-5]\d(\.\d+)?)?$"
    return document


def _describe(operation: Json) -> None:
    """Split the route's docstring into summary and description, and name the scope it needs."""
    summary, _, description = operation.get("description", "").partition("\n\n")
    for requirement in operation.get("security", []):
        (scope,) = requirement[SECURITY_SCHEME]
        description += f"\n\nThe key needs the scope `{scope}`."
    operation.update(summary=summary.removesuffix("."), description=description)


def _add_examples(operation: Json, examples: Json) -> None:
    """Done here, not in the routes, because FastAPI drops the nulls from examples given to it."""
    success = operation["responses"][min(operation["responses"])]
    for side, body in (("request", operation.get("requestBody", {})), ("response", success)):
        for media_type, content in body.get("content", {}).items():
            if media_type in examples.get(side, {}):
                content["example"] = examples[side][media_type]


def _use_problem_documents(responses: Json) -> None:
    """They take the place of FastAPI's own validation errors."""
    content = {problems.MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    responses.pop("422", None)
    responses["4XX"] = {"description": "The request was refused", "content": content}
    responses["5XX"] = {"description": "The service failed. Try again later", "content": content}
