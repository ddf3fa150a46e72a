import json
from datetime import UTC, datetime

import jsonschema
import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foreseal.schemas.frozen import times
from foreseal.schemas.frozen.codec import decode_line, decode_lines, encode_lines
from foreseal.schemas.frozen.events import Forecast, PlainForecast, Resolution
from foreseal.schemas.frozen.limits import MAX_LINE
from support import ROOT
from support.generated import generated

TIME = "2026-03-01T09:00:00.000000Z"
LINE = (
    f'{{"type":"forecast","recorded":"{TIME}","question":"q","forecaster":"A",'
    f'"made":"{TIME}","ppb":[9,1]}}'
).encode()


def test_a_canonical_line_is_read():
    event, cause = decode_line(LINE)
    assert (event.ppb, cause) == ((9, 1), None)
    assert decode_lines(LINE + b"\n") == [event]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b'"q"', b' "q"', "canonical"),
        (b'"A"', b'"\\u0041"', "canonical"),
        (b'"A"', b'"B","forecaster":"A"', "canonical"),
        (b'"question":"q","forecaster":"A"', b'"forecaster":"A","question":"q"', "canonical"),
        (b"]}", b'],"untimed":false}', "canonical"),
        (b"]}", b"]}\r", "CRLF"),
        (b"[9,", b"[9.0,", "not an event"),
        (b"]}", b"]}" + LINE, "not an event"),
        (b'"A"', b'"\xff"', "not an event"),
        (LINE, b"", "not an event"),
        (b"]}", b'],"mood":1}', "needs a newer Foreseal"),
        (b'"forecast"', b'"wager"', "needs a newer Foreseal"),
        (b'"A"', b'"' + b"A" * MAX_LINE + b'"', "longer than"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_any_other_spelling_is_refused_alone_and_in_a_block(old, new, cause):
    line = LINE.replace(old, new)
    assert cause in decode_line(line)[1]
    assert decode_lines(b"\n".join([LINE, line, LINE, b""])) is None


@given(st.text(st.characters(exclude_categories=["Cs"])))
def test_strings_are_spelt_as_the_format_page_says(text):
    fields = {
        "type": "resolution",
        "recorded": TIME,
        "question": "q",
        "outcome": None,
        "known": TIME,
    }
    expected = json.dumps({**fields, "source": text}, ensure_ascii=False, separators=(",", ":"))
    assert encode_lines([Resolution(TIME, "q", None, TIME, text)]) == f"{expected}\n".encode()


@given(st.lists(st.datetimes(datetime(1900, 1, 1), datetime(2999, 12, 31), timezones=st.just(UTC))))
def test_times_are_written_and_read_as_the_standard_library_does(moments):
    texts = [moment.strftime("%Y-%m-%dT%H:%M:%S.%fZ") for moment in moments]
    instants = [times.from_datetime(moment) for moment in moments]
    assert times.stamps(np.array(instants, np.int64)) == list(map(times.stamp, instants)) == texts
    assert times.micros_column(texts).tolist() == list(map(times.micros, texts)) == instants


@pytest.mark.parametrize(
    "text",
    [
        *(
            TIME.replace("03-01T09:00:00", other)
            for other in (
                "02-29T09:00:00",
                "03-01T24:00:00",
                "03-01T23:59:60",
                "13-01T09:00:00",
                "03-01 09:00:00",
            )
        ),
        *(
            TIME.replace("2026", year)
            for year in ("1899", "3000", "0000", "+026", "\u0662\u0660\u0662\u0666")
        ),
        TIME[:-1],
        f"{TIME}\n{TIME}",
        "",
    ],
)
def test_a_time_that_is_not_one_is_caught_alone_and_in_a_column(text):
    assert times.micros(text) == times.NOT_A_TIME
    assert times.micros_column([TIME, text]).tolist() == [times.micros(TIME), times.NOT_A_TIME]


@pytest.mark.parametrize("path", generated(), ids=lambda path: path.name)
def test_generated_files_are_current(path):
    assert path.read_text("utf-8") == generated()[path], "run `make generated`"


def test_the_kept_snapshots_fit_the_json_schemas():
    events, scores = (
        jsonschema.Draft202012Validator(
            json.loads((ROOT / f"schemas/{name}.schema.json").read_bytes())
        )
        for name in ("events", "scores")
    )
    lines = {
        line
        for path in ROOT.glob("snapshots/**/events/*")
        for line in path.read_bytes().splitlines()
    }
    assert lines
    for line in lines:
        events.validate(json.loads(line))
    for path in ROOT.glob("snapshots/**/scores.json"):
        scores.validate(json.loads(path.read_bytes()))
    assert not events.is_valid(json.loads(LINE.replace(b"[9,", b"[-9,")))


def test_a_plain_forecast_is_a_forecast_with_fewer_fields():
    every, fewer = (
        {f.name: (f.type, f.default) for f in msgspec.structs.fields(kind)}
        for kind in (Forecast, PlainForecast)
    )
    # A list is quicker to decode than a tuple, and is spelt the same.
    assert fewer["ppb"][0].__args__ == every["ppb"][0].__args__[:1]
    assert PlainForecast("", "", "", "").ppb == []
    fewer["ppb"] = every["ppb"]
    assert list(fewer.items()) == [item for item in every.items() if item[0] in fewer]
    time = "2026-03-01T00:00:00.000000Z"
    plain = Forecast(time, "q", "A", time, (1, 2))
    assert decode_lines(encode_lines([plain]), plain=True)[0].ppb == [1, 2]
    for name in every.keys() - fewer.keys():
        line = encode_lines([plain]).replace(b"}", b',"%s":1}' % name.encode())
        assert decode_lines(encode_lines([plain]) + line, plain=True) is None
