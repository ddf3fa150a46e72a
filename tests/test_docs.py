"""The tutorials work word for word, and the manual's links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import foreseal
from support import FORESEAL, ROOT, program

PAGES = sorted([*ROOT.glob("docs/*.md"), *ROOT.glob("*.md"), *ROOT.glob("snapshots/README.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    found = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


@pages_with("sh")
def test_shell_examples_run_in_order(page, forked):
    # The shell does not stop when a command after "!" succeeds, though here that is a failure.
    script = re.sub(r"^! (.*)$", r"if \1; then exit 1; fi", "".join(blocks(page, "sh")), flags=re.M)
    command = Path(FORESEAL) if page.name == "README.md" else forked
    path = f"{command.parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [program("bash"), "-euo", "pipefail", "-xc", script],
        capture_output=True,
        text=True,
        env={**os.environ, "PATH": path},
    )
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.parametrize("page", ["python.md", "numbers.md", "asking.md"])
def test_the_python_examples_run(page):
    script = "".join(blocks(ROOT / "docs" / page, "python"))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


def test_the_python_page_names_every_public_name():
    named = set(re.findall(r"\w+", (ROOT / "docs/python.md").read_text("utf-8")))
    assert set(foreseal.__all__) - named == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
