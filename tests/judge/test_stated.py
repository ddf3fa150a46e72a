import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreseal.intake.calls import stated_numbers
from foreseal.intake.quantities import new_quantity
from foreseal.schemas.frozen.judging import Answer
from foreseal.schemas.frozen.stated import form_of, stated_call
from foreseal.schemas.state import Wording

YES_NO = Wording("", None, ("Yes", "No"), None)
RACE = Wording("", None, ("Varga", "Varga, Jr.", "Other"), None)
SEATS = Wording("", None, (), new_quantity(unit="seats"))
DATE = Wording("", None, (), new_quantity("date", levels="0.5"))


def read(text, wording, language=None):
    found = stated_call(Answer("", "q", "m", "", "", len(text), language=language), text, wording)
    if not found:
        return None
    call, quote = found
    assert text.startswith(quote, call.at)
    return [ppb / 10**7 for ppb in call.ppb] or list(call.quantiles)


@pytest.mark.parametrize(
    ("text", "wording", "figures"),
    [
        ("Polls say 10%.\nFORECAST: Yes = 72%; No = 28%\n", YES_NO, [72, 28]),
        ("**Forecast:** *No*: **28.5 %**.", YES_NO, [71.5, 28.5]),
        ("$$\\boxed{\\text{FORECAST: Yes} = 72{,}5\\,\\%}$$", YES_NO, [72.5, 27.5]),
        ("```\nPrévision : Yes = 0,72\n```", YES_NO, [72, 28]),
        ("FORECAST: Varga, Jr. = 30%, Varga = 60%", RACE, [60, 30, 10]),
        ('{"probability": 0.72}', YES_NO, [72, 28]),
        ('{"probability": 0.72}', Wording("", None, ("No", "Yes"), None), [28, 72]),
        ('So:\n```json\n{"reasons": "No news.", "probability": "72%"}\n```', YES_NO, [72, 28]),
        ('{"winner": "Varga", "probability": 0.6}', RACE, [60, 0, 40]),
        ('{"probabilities": {"no": 0.25, "YES": 0.75}}', YES_NO, [75, 25]),
        ('{"probabilities": [0.5, 0.3, 0.2]}', RACE, [50, 30, 20]),
        ('<think>{"probability": 0.1}</think>{"probability": 0.9}', YES_NO, [90, 10]),
        ("FORECAST: p10 = -5; median = 224.50; 0.9 = 241 seats", SEATS, ["-5", "224.5", "241"]),
        ('{"quantiles": {"0.9": 3e2, "0.1": 1, "0.5": "2"}}', SEATS, ["1", "2", "300"]),
        ("FORECAST: quantile 50% = 2030-01-31", DATE, ["2030-01-31"]),
        (
            "FORECAST: Yes = ?%; No = ?%\n**Forecast:** Yes, I think.\nFORECAST: Yes ~70%",
            YES_NO,
            [70, 30],
        ),
        ("FORECAST: Yes = 70%\nAs I said:\nFORECAST: Yes = 70%; No = 30%", YES_NO, [70, 30]),
        ("FORECAST: Yes = 100%; No = 0", YES_NO, [100, 0]),
        ("FORECAST: Yes = 0.5%", YES_NO, [0.5, 99.5]),
        ('{"answer": true, "confidence": "low", "probability": 0.6}', YES_NO, [60, 40]),
        ('{"runner_up": "Other", "probabilities": {"Varga": 0.6}}', RACE, [60, 0, 40]),
    ],
)
def test_a_stated_call_is_read(text, wording, figures):
    assert read(text, wording) == figures


@pytest.mark.parametrize(
    ("text", "wording"),
    [
        ("FORECAST: Yes = 72%\nOn second thoughts, 20%.", YES_NO),
        ("<think>FORECAST: Yes = 72%", YES_NO),
        ("FORECAST: Yes = 72%; No = 72%", YES_NO),
        ("FORECAST: Yes = 20%; Yes = 30%", YES_NO),
        ("FORECAST: Yes = 60-70%", YES_NO),
        ("FORECAST: Yes = 72", YES_NO),
        ("I expect No.\nFORECAST: 72%", YES_NO),
        ("FORECAST: Varga = 60%; Petit = 10%", RACE),
        ('{"probability": 72}', YES_NO),
        ('{"probability": true}', YES_NO),
        ('{"probability": 0.1, "probability": 0.9}', YES_NO),
        ('{"answer": "No", "probability": 0.8}', YES_NO),
        ('{"probability": 0.6}', RACE),
        ('{"probabilities": [0, 0, 0]}', RACE),
        ("FORECAST: 10% = 1; 50% = 2; 90% = 1,234", SEATS),
        ("FORECAST: 10% = 3; 50% = 2; 90% = 4", SEATS),
        ("FORECAST: 50% = 2", SEATS),
        ("FORECAST: 50% = 2030-02-31", DATE),
        ("FORECAST: Varga = 60%\nFORECAST: Varga, Jr. = 35%\nFORECAST: Other = 5%", RACE),
        ("If it rains:\nFORECAST: Yes = 70%\nIf not:\nFORECAST: Yes = 20%", YES_NO),
        ('FORECAST: Yes = 72%\nThe market: {"probability": 0.3}', YES_NO),
        ('{"probability": 0.2}\n{"probability": 0.9}', YES_NO),
        ("FORECAST: Yes = 1~5%", YES_NO),
        ("~~FORECAST: Yes = 70%~~", YES_NO),
        ("FORECAST: 10% = 1; 50% = 2; 90% = 3*10", SEATS),
        ("FORECAST: Varga = 20%; Other = 0.5", RACE),
        ("FORECAST: Varga = 0.6%; Varga, Jr. = 0.4%", RACE),
        ("FORECAST: Plan 1", Wording("", None, ("Plan", "Plan 1"), None)),
        ('{"outcome": 0, "probability": 0.8}', YES_NO),
        ('{"prediction": {"outcome": "No"}, "probability": 0.8}', YES_NO),
        ('{"prediction": "The bill fails", "probability": 0.8}', YES_NO),
        ('{"analysis": "No", "probability": 0.8}', YES_NO),
        ('{"unit": "percent", "probability": 0.5}', YES_NO),
        ('{"winner": "Varga (Jr.)", "runner_up": "Varga", "probability": 0.8}', RACE),
        ('{"options": ["No", "Yes"], "probabilities": [0.8, 0.2]}', YES_NO),
        ('{"levels": [0.05, 0.5, 0.95], "quantiles": [1, 2, 3]}', SEATS),
        ('{"answer": "No", "detail": {"probability": 0.8}', YES_NO),
        ('{"scenarios": [{"probability": 0.8}]', YES_NO),
    ],
)
def test_what_could_mean_two_things_is_left_unread(text, wording):
    assert read(text, wording) is None


def test_outside_english_a_point_before_three_digits_could_part_thousands():
    line = "FORECAST: 10% = 1.200; 50% = 1.500; 90% = 1.900"
    assert (read(line, SEATS, "en-GB"), read(line, SEATS, "de")) == (["1.2", "1.5", "1.9"], None)
    assert read(line.replace("00", ""), SEATS, "de") == ["1.2", "1.5", "1.9"]


NAMES = st.text("ab é;=:,.1%()[", min_size=1, max_size=6).map(lambda name: f"x{name}x")


@given(
    st.lists(NAMES, min_size=2, max_size=2, unique_by=lambda n: " ".join(n.split())),
    st.integers(0, 100),
)
def test_the_form_that_a_prompt_shows_is_read_once_filled_in(options, share):
    wording = Wording("", None, tuple(options), None)
    form = form_of(wording)
    assert read(form, wording) is None
    filled = form.replace("?", str(share), 1).replace("?", str(100 - share))
    assert read(filled, wording) == [share, 100 - share]


@pytest.mark.parametrize("text", ["**72**%", "$72\\%$", "72\\,\\%", "72\\text{\\%}", "0{,}72"])
def test_a_figure_in_markup_is_recognised(text):
    assert [ppb for ppb, _ in stated_numbers(f"Yes, at {text}.")] == [720_000_000]
