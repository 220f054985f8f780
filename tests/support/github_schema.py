"""Holds the stand-in's traffic against GitHub's own OpenAPI description.

A request must be valid in full. A reply may leave fields out, but each field that it has must be
documented with that type, so the client cannot come to rely on something that GitHub lacks.
"""

import json
from functools import cache

from jsonschema import Draft7Validator

from support.github_tools import DESCRIPTION


@cache
def _description():
    return json.loads(DESCRIPTION.read_bytes())


def exchange_faults(method, template, query, body, status, reply):
    """What the description has against one request and its reply."""
    operation = _description()["paths"].get(template, {}).get(method.lower())
    if operation is None:
        return [f"{method} {template} is not documented"]
    parameters = {p["name"]: p for p in map(_resolve, operation.get("parameters", []))}
    faults = [f"unknown parameter {name}" for name in query if name not in parameters]
    for name in query.keys() & parameters.keys():
        value = int(query[name]) if query[name].isdigit() else query[name]
        faults += _faults(value, parameters[name]["schema"], partial=False)
    if "requestBody" in operation:
        faults += _faults(body, _json_schema(operation["requestBody"]), partial=False)
    if status < 300:
        response = operation["responses"].get(str(status))
        if response is None:
            faults.append(f"status {status} is not documented")
        elif reply is not None:
            faults += _faults(reply, _json_schema(response), partial=True)
    return [f"{method} {template}: {fault}" for fault in faults]


def event_faults(webhook, payload):
    body = _description()["x-webhooks"][webhook]["post"]["requestBody"]
    return [f"{webhook}: {fault}" for fault in _faults(payload, _json_schema(body), partial=True)]


def _json_schema(message):
    return _resolve(message)["content"]["application/json"]["schema"]


def _resolve(node):
    while "$ref" in node:
        target = _description()
        for key in node["$ref"].split("/")[1:]:
            target = target[key]
        node = target
    return node


def _faults(value, schema, partial):
    errors = Draft7Validator(_narrowed(schema, value, partial)).iter_errors(value)
    return [f"{error.json_path}: {error.message[:200]}" for error in errors]


def _narrowed(schema, value, partial, closed=True):
    """OpenAPI 3.0 as plain JSON Schema, followed only as deep as `value` goes."""
    schema = dict(_resolve(schema))
    if value is None and schema.get("nullable"):
        return {}
    if partial:
        schema.pop("required", None)
    for keyword in ("allOf", "anyOf", "oneOf"):
        if keyword in schema:
            options = [_narrowed(s, value, partial, closed=False) for s in schema.pop(keyword)]
            schema["allOf" if keyword == "allOf" else "anyOf"] = options
    properties, items = schema.pop("properties", None), schema.pop("items", None)
    schema.pop("additionalProperties", None)
    if properties and isinstance(value, dict):
        known = value.keys() & properties.keys()
        schema["properties"] = {k: _narrowed(properties[k], value[k], partial) for k in known}
        schema["additionalProperties"] = not closed
    if items and isinstance(value, list) and value:
        schema["items"] = [_narrowed(items, item, partial) for item in value]
    return schema
