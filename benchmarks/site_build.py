"""Building the site of a large tournament, against verifying it afresh. Both are whole processes.

python benchmarks/site_build.py [FORECASTS QUESTIONS FORECASTERS]
"""

import sys
from pathlib import Path

from common import Shape, foreseal, print_ratios, scratch, sealed_tournament, side_by_side

LARGEST_PAGE = 2_000_000

with scratch():
    sealed_tournament(Shape(*map(int, sys.argv[1:])))
    for number in range(10):
        words = "correct", "question", "big.ledger", "q0", "--weight", number + 2
        foreseal(*words, "--reason", "An invented correction")
    foreseal("seal", "big.ledger", "corrected")
    jobs = {
        "verify --fresh": lambda: foreseal("verify", "--fresh", "snapshots/corrected"),
        "site": lambda: foreseal("site", "snapshots/corrected", "--out", "site"),
    }
    print_ratios(side_by_side(jobs, rounds=2), "verify --fresh")

    sizes = {path: path.stat().st_size for path in Path("site").rglob("*") if path.is_file()}
    pages = {path: size for path, size in sizes.items() if path.suffix == ".html"}
    largest = max(pages, key=pages.get)
    print(f"\n{len(pages):,} pages, and {sum(sizes.values()) / 1e6:,.0f} MB with the downloads.")
    print(f"The largest page is {largest}: {pages[largest] / 1e6:.2f} MB.")
    if pages[largest] > LARGEST_PAGE:
        sys.exit("That is above the limit of 2 MB.")
