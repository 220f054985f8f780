import pytest

from rbot.github.suggestion import suggest
from rbot_analyzers.report.base import Location
from support import help_desk
from support.github_scenes import establish, tip


@pytest.mark.parametrize(
    ("patch", "line", "side", "size", "expected"),
    [
        ("@@ -4,2 +4,2 @@\n-a = 1\n-b = 2\n+a = 3\n+b = 4", 5, "head", 1, (5, 5, ["b = 2"])),
        (
            "@@ -4 +4,2 @@\n-size = 8\r\n+overlap = 1\r\n+size = 2\r",
            5,
            "head",
            1,
            (5, 5, ["size = 8"]),
        ),
        ("@@ -4 +4,2 @@\n-f(a)\n+g(a,\n+  b)", 4, "head", 2, (4, 5, ["f(a)"])),
        ("@@ -4 +4,2 @@\n a\n+b", 5, "head", 1, (5, 5, [])),
        ("@@ -4,3 +4,2 @@\n a\n-b\n c", 5, "base", 1, (5, 5, ["b", "c"])),
        ("@@ -4,2 +4 @@\n a\n-b", 5, "base", 1, (4, 4, ["a", "b"])),
        ("@@ -4,2 +4,2 @@\n a\n-b\n+c", 4, "head", 1, None),
        ("@@ -4 +4,2 @@\n-f(a)\n+g(a,\n+  b)", 4, "head", 1, None),
    ],
)
def test_the_lines_that_undo_an_edit(patch, line, side, size, expected):
    found = suggest(
        "a.py", Location(path="a.py", line=line, side=side), size, checked=patch, shown=patch
    )
    assert (found and (found.first, found.last, found.lines)) == expected


@pytest.mark.slow
def test_it_is_made_once_on_the_branchs_line_and_withdrawn_when_taken(github, team, steps):
    establish(team)
    team.propose(help_desk.harmful())
    # The line is the seventh on the branch, and the ninth in the merge commit.
    team.push({"rbot.toml": f"# Ours\n\n{help_desk.config()}"})
    steps.run(team.synchronize(1))
    (made,) = github.review_comments
    assert (made["path"], made["line"]) == ("rbot.toml", 7)
    assert "```suggestion\nsize = 400\n```" in made["body"]
    steps.run(team.propose({"README.md": "Hello.\n"}))
    assert github.review_comments == [made]
    steps.run(team.propose({"rbot.toml": help_desk.config(400)}))
    assert github.review_comments == [] and github.conclusions(tip(github)) == {"rbot": "success"}
