"""The OpenAPI document describes every operation, with examples that fit their schemas."""

import json
import pkgutil
from typing import Any

import jsonschema_rs
import pytest

from app.api import routes
from app.api.application import create
from app.api.openapi import EXAMPLES

DOCUMENT = create().openapi()
OPERATIONS = {
    operation["operationId"]: operation
    for methods in DOCUMENT["paths"].values()
    for operation in methods.values()
}
REMEDY = "Call it in tests/service/record_examples.py, and run that."


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_an_operation_has_a_summary_and_a_description(operation):
    assert 0 < len(operation["summary"]) <= 60
    assert operation["description"].partition("The key needs the scope")[0].strip().endswith(".")


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_requests_and_successes_have_valid_examples_unless_binary(operation):
    successes = [reply for status, reply in operation["responses"].items() if status[0] == "2"]
    assert successes
    for body in (operation.get("requestBody", {}), *successes):
        for media_type, content in body.get("content", {}).items():
            schema = content["schema"]
            if media_type == "multipart/form-data" or schema.get("format") == "binary":
                continue
            examples = [content["example"]] if "example" in content else schema.get("examples")
            assert examples, f"No example of {media_type}. {REMEDY}"
            whole = schema | {"components": DOCUMENT["components"]}
            validator = jsonschema_rs.Draft202012Validator(whole)
            for example in examples:
                assert [error.message for error in validator.iter_errors(example)] == [], REMEDY


def test_no_example_outlives_its_operation():
    assert json.loads(EXAMPLES.read_bytes()).keys() <= OPERATIONS.keys()


def test_no_two_schemas_share_a_name():
    """FastAPI would name both after their Python modules, as would any generated client."""
    assert [name for name in DOCUMENT["components"]["schemas"] if "__" in name] == []


def test_every_module_of_routes_is_listed():
    assert len(routes.ROUTERS) == len(list(pkgutil.iter_modules(routes.__path__)))


def test_every_route_is_declared_by_what_it_returns():
    for route in (route for router in routes.ROUTERS for route in router.routes):
        assert route.endpoint.__annotations__["return"] is not Any, route.name
