"""The naive scorer on numbers and dates. It is exact, but for logarithms and geometric means."""

from copy import copy
from datetime import datetime, timedelta
from fractions import Fraction
from math import log, log1p, prod

from support.oracle import CROWD, Oracle, instant, mean

HALF = Fraction(1, 2)


def number(text, quantity):
    if quantity["type"] == "number":
        return Fraction(text)
    return Fraction((instant(text) - datetime(1970, 1, 1)) // timedelta(seconds=1), 86_400)


def wis(levels, values, y):
    return mean([2 * ((y <= q) - tau) * (q - y) for tau, q in zip(levels, values, strict=True)])


def number_figures(levels, values, y):
    at = dict(zip(levels, values, strict=True))
    median, score = at[HALF], wis(levels, values, y)
    dispersion = wis(levels, values, median)
    figures = {
        "wis": score,
        "dispersion": dispersion,
        "overprediction": (score - dispersion) * (y < median),
        "underprediction": (score - dispersion) * (y > median),
        "median_error": abs(median - y),
    }
    for percent in (50, 80, 90, 95):
        low = HALF - Fraction(percent, 200)
        figures[f"coverage_{percent}"] = at[low] <= y <= at[1 - low] if low in at else None
    return figures


def relative_wis(own, rivals):
    """Each is question → weighted WIS."""
    ratios, met = [1], False
    for other in rivals:
        if shared := own.keys() & other.keys():
            mine, theirs, met = sum(own[q] for q in shared), sum(other[q] for q in shared), True
            if theirs or not mine:
                ratios.append(mine / theirs if theirs else 1)
    return float(prod(ratios)) ** (1 / len(ratios)) if met else None


class NumberOracle(Oracle):
    """A standing forecast's values are transformed, and clipped unless `clipped` is false."""

    clipped = True

    def quantity(self, question):
        return self.questions[question].get("quantity", {})

    def levels(self, question):
        return [Fraction(level, 10**9) for level in self.quantity(question).get("levels", ())]

    def transformed(self, question, x):
        return Fraction(log1p(x)) if self.quantity(question).get("scale") else x

    def ranged(self, question):
        return "range" in self.quantity(question)

    def range(self, question):
        quantity = self.quantity(question)
        return [self.transformed(question, number(end, quantity)) for end in quantity["range"]]

    def placed(self, question, x):
        x = self.transformed(question, x)
        bounds = self.range(question) if self.clipped and self.ranged(question) else [x, x]
        return sorted([x, *bounds])[1]

    def value(self, question):
        outcome = number(self.resolutions[question]["outcome"], self.quantity(question))
        return self.placed(question, outcome)

    def scored(self):
        return [q for q in super().scored() if not self.levels(q) or self.ranged(q)]

    def vector(self, entry):
        if "quantiles" not in entry:
            return super().vector(entry)
        unit = 10 ** entry.get("decimals", 0)
        return [self.placed(entry["question"], Fraction(q, unit)) for q in entry["quantiles"]]

    def daily(self, question, p):
        if not self.levels(question):
            return super().daily(question, p)
        low, high = self.range(question)
        return 2 * wis(self.levels(question), p, self.value(question)) / (high - low)

    def winner(self, question, p):
        return None if self.levels(question) else super().winner(question, p)

    def open_ends(self, question):
        quantity = self.quantity(question)
        low, high = quantity.get("range", [None, None])
        return low != quantity["edges"][0], high != quantity["edges"][-1]

    def outcome(self, question):
        if not (quantity := self.quantity(question)):
            return super().outcome(question)
        outcome, (below, _) = self.resolutions[question]["outcome"], self.open_ends(question)
        first, *uppers = (number(edge, quantity) for edge in quantity["edges"])
        if outcome == "above":
            return below + len(uppers)
        if outcome == "below" or number(outcome, quantity) < first:
            return 0
        return below + sum(number(outcome, quantity) > upper for upper in uppers)

    def log_scores(self, question):
        """Forecaster → baseline and peer, on a question with options or bins."""
        asked, outcome = self.questions[question], self.outcome(question)
        width, floor = len(asked["options"]), Fraction(self.rules["floor"], 10**9)
        chance, base, share = Fraction(1, width), log(width), 1
        if self.quantity(question):
            below, above = self.open_ends(question)
            inner = (1 - Fraction(below + above, 20)) / (width - below - above)
            is_end = (below and outcome == 0) or (above and outcome == width - 1)
            chance, base, share = Fraction(1, 20) if is_end else inner, 2, HALF
            floor *= 2 * chance
        end = asked.get("closes") or self.resolutions[question]["known"]
        scheduled, scores = len(self.day_ends(instant(asked["opens"]), instant(end))), {}
        for day in self.standing(question)[:scheduled]:
            logs = {name: log(max(p[outcome], floor)) for name, p in day.items() if name != CROWD}
            for name, own in logs.items():
                others = [v for n, v in logs.items() if n != name and n not in self.outside]
                row = scores.setdefault(name, {"baseline": 0, "peer": 0})
                row["baseline"] += 100 * (own - log(chance)) / base / scheduled
                row["peer"] += 100 * share * (own - mean(others)) / scheduled if others else 0
        return scores

    def numbers_board(self):
        """(category, type, unit, scale) → how many questions, and forecaster → figures."""
        tables = {}
        for question in filter(self.levels, Oracle.scored(self)):
            quantity = self.quantity(question)
            kind = quantity["type"], quantity.get("unit"), quantity.get("scale", "linear")
            key = self.questions[question].get("category"), *kind
            tables.setdefault(key, []).append(question)
        return {key: (len(among), self.table(among)) for key, among in tables.items()}

    def table(self, questions):
        scores, given = {}, copy(self)
        given.clipped = False
        for question in questions:
            last = given.standing(question)[-1]
            if CROWD in last:
                last[CROWD] = self.standing(question)[-1][CROWD]
            for name, values in last.items():
                figures = number_figures(self.levels(question), values, given.value(question))
                scores.setdefault(name, {})[question] = figures
        sums = {n: {q: self.weight(q) * own[q]["wis"] for q in own} for n, own in scores.items()}
        relative = {
            name: relative_wis(own, [sums[n] for n in sums if n not in (name, CROWD)])
            for name, own in sums.items()
            if name != CROWD
        }
        baseline = relative.get(self.account(self.rules.get("baseline"))) or 1
        rows = {}
        for name, own in scores.items():
            figure = relative.get(name)
            rows[name] = {"questions": len(own), "relative_wis": figure and figure / baseline}
            for figure in next(iter(own.values())):
                had = [(self.weight(q), s[figure]) for q, s in own.items() if s[figure] is not None]
                total = sum(weight for weight, _ in had)
                rows[name][figure] = sum(w * value for w, value in had) / total if had else None
        return rows
