"""The name and the two values, where an edited line of code or YAML only changes a value."""

from __future__ import annotations

import re

from rbot.attribution.edits import EditedFile, LineEdit
from rbot_analyzers.report.change import SettingChange
from rbot_retrieval.system.redaction import is_secret_name, redact_setting
from rbot_retrieval.system.workspace import Workspace

# Text with a space in it may be a passage or a prompt, which a report might have to hide.
_VALUE = r"""-?\d[\d_]*(?:\.\d+)?(?:e-?\d+)?|"[\w./@-]{0,60}"|'[\w./@-]{0,60}'|[\w./-]{1,60}"""
_ASSIGNMENT = re.compile(
    rf"""\b([A-Za-z_][\w-]{{0,60}})["']?(?::\s*\w+\s*=|\s*[=:])\s*({_VALUE})(?=\s*(?:[,;)}}#]|//|$))"""
)
_MAX_LINE = 400


def changed_value(file: EditedFile, edit: LineEdit, workspace: Workspace) -> SettingChange | None:
    """None unless the two versions of one line differ in nothing but one named value."""
    if len(edit.old) != 1 or len(edit.new) != 1:
        return None
    lines = file.old[edit.old.start], file.new[edit.new.start]
    old, new = (line.decode("utf-8", "replace").strip() for line in lines)
    if max(len(old), len(new)) > _MAX_LINE:
        return None
    for was, now in zip(_ASSIGNMENT.finditer(old), _ASSIGNMENT.finditer(new), strict=False):
        if old[: was.start(2)] + now[2] + old[was.end(2) :] != new:
            continue
        if is_secret_name(now[1]):
            return None
        base, head = (redact_setting(each[2], workspace) for each in (was, now))
        return SettingChange(key=now[1], base=base, head=head, location=file.location(edit))
    return None
