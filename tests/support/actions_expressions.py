"""The part of the Actions expression language that rbot's YAML uses."""

import re

_TOKEN = re.compile(r"\s*('(?:[^']|'')*'|&&|\|\||[=!]=|[!(),]|[\w.-]+)")
_STATUS = re.compile(r"\b(always|cancelled|failure|success)\(")


def substitute(value, context):
    """A YAML value as the string that a step receives."""
    return re.sub(r"\$\{\{(.*?)\}\}", lambda m: _text(evaluate(m[1], context)), _text(value))


def holds(condition, context, failed):
    """Whether a step or a job runs. Without a status function, a failure before it skips it."""
    text = _text(condition).strip().removeprefix("${{").removesuffix("}}")
    if failed and not _STATUS.search(text):
        return False
    status = {"always": True, "cancelled": False, "failure": failed, "success": not failed}
    return bool(evaluate(text, context, status))


def evaluate(text, context, status=None):
    tokens = _TOKEN.findall(text)
    assert "".join(tokens).replace(" ", "") == re.sub(r"\s", "", text), text

    def take(*wanted):
        return tokens.pop(0) if tokens and tokens[0] in wanted else None

    def either():
        value = both()
        while take("||"):
            other = both()
            value = value or other
        return value

    def both():
        value = comparison()
        while take("&&"):
            other = comparison()
            value = value and other
        return value

    def comparison():
        value = atom()
        if operator := take("==", "!="):
            return (_text(value).lower() == _text(atom()).lower()) == (operator == "==")
        return value

    def atom():
        token = tokens.pop(0)
        if token == "!":
            return not atom()
        if token == "(":
            value = either()
            assert take(")")
            return value
        if take("("):
            arguments = (
                [] if take(")") else [_text(either()).lower(), take(","), either(), take(")")]
            )
            return arguments[0].startswith(arguments[2]) if token == "startsWith" else status[token]
        return _value(token, context)

    value = either()
    assert not tokens, text
    return value


def _value(token, context):
    if token.startswith("'"):
        return token[1:-1].replace("''", "'")
    if token in ("true", "false"):
        return token == "true"
    first, *keys = token.split(".")
    value = context[first]
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value):
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
