"""Charts for a paper, as SVG, PNG or PDF."""
