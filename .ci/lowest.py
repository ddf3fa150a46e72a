"""Prints each dependency, with those of any extras named, pinned to its floor in pyproject.toml.

A resolver that is asked for the lowest versions quietly passes over a floor that cannot be met.
"""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text("utf-8"))["project"]
extras = [each for extra in sys.argv[1:] for each in project["optional-dependencies"][extra]]
for requirement in project["dependencies"] + extras:
    assert ">=" in requirement, f"{requirement} has no floor"
    print(requirement.replace(">=", "==", 1))
