"""Records an application's searches as traces. Importing it loads only the standard library."""

from rbot.recorder.recorder import Recorder
from rbot.recorder.scopes import StageScope, TraceScope
from rbot.recorder.writer import Counts

__all__ = ["Counts", "Recorder", "StageScope", "TraceScope"]
