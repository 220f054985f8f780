"""A search service over SQLite's full-text index: `python server.py [PORT]`."""

import json
import os
import re
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

TOKEN = os.environ["SEARCH_TOKEN"]

index = sqlite3.connect(":memory:")
index.execute("CREATE VIRTUAL TABLE passages USING fts5(page UNINDEXED, snippet, tokenize=porter)")
for path in sorted(Path("docs").glob("*.md")):
    for paragraph in path.read_text(encoding="utf-8").strip().split("\n\n")[1:]:
        index.execute("INSERT INTO passages VALUES (?, ?)", [path.name, paragraph])


def search(query: str, limit: int) -> list[dict[str, str]]:
    terms = " OR ".join(f'"{word}"' for word in re.findall(r"\w+", query)) or '""'
    rows = index.execute("SELECT * FROM passages(?) ORDER BY rank LIMIT ?", [terms, limit])
    return [{"page": page, "snippet": snippet} for page, snippet in rows]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.headers.get("Authorization") != f"Bearer {TOKEN}":
            self.send_error(401)
            return
        asked = dict(parse_qsl(urlsplit(self.path).query))
        matches = search(asked.get("q", ""), int(asked.get("limit", 10)))
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"data": {"matches": matches}}).encode())


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 8000), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
