"""Print the JSON schema of the HTTP API, from which the frontend's types are generated."""

from __future__ import annotations

import json
from typing import Any

import msgspec

from tensorboard_multiprof.analysis.query.examples import SQL_SCHEMA
from tensorboard_multiprof.analysis.query.sql import SQL
from tensorboard_multiprof.analysis.views import VIEWS
from tensorboard_multiprof.engine.service import Loading, ProfileList
from tensorboard_multiprof.web.app import Failure
from tensorboard_multiprof.web.tables import Page

Schema = dict[str, Any]

MESSAGES = (ProfileList, Page, Loading, Failure)


def record(properties: dict[str, Schema]) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def with_draft7_tuples(node: Any) -> Any:
    """json-schema-to-typescript knows tuples only by their older spelling."""
    if isinstance(node, list):
        return [with_draft7_tuples(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "prefixItems" in node:
        node = {**node, "items": node["prefixItems"]}
        del node["prefixItems"]
    return {key: with_draft7_tuples(value) for key, value in node.items()}


def api_schema() -> Schema:
    views = sorted([*VIEWS.values(), SQL, SQL_SCHEMA], key=lambda view: view.name)
    types = [*MESSAGES, *(kind for view in views for kind in (view.parameters, view.result))]
    references, definitions = msgspec.json.schema_components(types)
    reference = dict(zip(types, references, strict=True))

    parameters = {reference[view.parameters]["$ref"].rpartition("/")[2] for view in views}
    for name, definition in definitions.items():
        # A default lets a request leave a parameter out, but a response holds every field.
        if name not in parameters and "properties" in definition:
            definition["required"] = list(definition["properties"])
        for field in definition.get("properties", {}).values():
            field.pop("default", None)

    definitions["Views"] = record(
        {
            view.name: record(
                {"parameters": reference[view.parameters], "result": reference[view.result]}
            )
            for view in views
        }
    )
    roots = {message.__name__: reference[message] for message in MESSAGES}
    schema = record({"Views": {"$ref": "#/$defs/Views"}, **roots})
    return {**schema, "$defs": with_draft7_tuples(definitions)}


if __name__ == "__main__":
    print(json.dumps(api_schema(), indent=1))
