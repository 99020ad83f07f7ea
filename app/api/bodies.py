"""Request bodies that are either a file or JSON."""

import io
from collections.abc import AsyncIterator
from typing import IO, Annotated, Any, NamedTuple, TypeVar

from fastapi import Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, TypeAdapter, ValidationError
from starlette.datastructures import UploadFile

from odograph.errors import InputError

Model = TypeVar("Model", bound=BaseModel)

LONGEST_FILE_NAME = 200


class Sent(NamedTuple):
    """The multipart field `file` with its file name, or else the whole body with no name."""

    name: str | None
    content: IO[bytes]

    def parsed(self, model: type[Model]) -> Model:
        try:
            return model.model_validate_json(self.content.read())
        except ValidationError as error:
            causes = [cause | {"loc": ("body", *cause["loc"])} for cause in error.errors()]
            raise RequestValidationError(causes) from None


def is_multipart(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/")


async def _sent(request: Request) -> AsyncIterator[Sent]:
    if not is_multipart(request):
        yield Sent(None, io.BytesIO(await request.body()))
        return
    async with request.form(max_files=1, max_fields=32) as form:
        file = form.get("file")
        if not isinstance(file, UploadFile):
            detail = "Send the file as the multipart field 'file', as in curl -F file=@NAME."
            raise InputError("file_missing", detail)
        if others := sorted(set(form) - {"file"}):
            detail = f"Pass {', '.join(others)} in the query string, not as a form field."
            raise InputError("invalid_request", detail)
        name = "".join(filter(str.isprintable, file.filename or ""))
        yield Sent(name[-LONGEST_FILE_NAME:] or "upload", file.file)


Body = Annotated[Sent, Depends(_sent)]


def file_or(model: Any, file: str) -> dict[str, Any]:
    """The `openapi_extra` of a route that takes a `Body`: a described file, or this JSON."""
    field = {"type": "string", "format": "binary", "description": file}
    form = {"type": "object", "properties": {"file": field}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}}
    if model:
        content["application/json"] = {"schema": inlined_schema(model)}
    return {"requestBody": {"required": True, "content": content}}


def inlined_schema(model: Any) -> Any:
    """The JSON schema with no references, for a body that FastAPI itself does not parse."""
    schema = TypeAdapter(model).json_schema()
    return _inlined(schema, schema.pop("$defs", {}))


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_inlined(part, definitions) for part in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return _inlined(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(value, definitions) for key, value in schema.items()}
