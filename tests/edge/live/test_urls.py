from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError
from spectredge.outputs import output_from_url


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("http://", "http://127.0.0.1:8080"),
        ("http:9000", "http://127.0.0.1:9000"),
        (" HTTP://0.0.0.0:80/ ", "http://0.0.0.0:80"),
        ("modbus://", "modbus://127.0.0.1:5020"),
        ("modbus://[::1]:502", "modbus://[::1]:502"),
        ("mqtts://pi@broker/a/b/", "mqtts://broker:8883/a/b"),
        ("mqtt://broker:1884/a?outbox=me@plant.db", "mqtt://broker:1884/a"),
        ("sqlite:///var/run.db", "sqlite:/var/run.db"),
    ],
)
def test_forms(url, name):
    assert output_from_url(url).name == name


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("results.csv", "the outputs are sqlite:FILE, csv:FILE"),
        ("csv:", "write csv:FILE"),
        ("sqlite:a?size=3", "its options are max_mb"),
        ("sqlite:a?max_mb=0", "above 0"),
        ("http://:99999", "up to 65535"),
        ("http://server/results", "starts a server here"),
        ("modbus://?word_order=big", "high_first, low_first"),
        ("mqtt://broker/a/#", "leave out"),
        ("mqtt://broker?ca=ca.pem", "no option 'ca'"),
        ("mqtts://broker?ca=absent.pem", "cannot load absent.pem"),
    ],
)
def test_mistakes(url, complaint):
    with pytest.raises(InputError, match=complaint):
        output_from_url(url)


@pytest.mark.parametrize(
    "url",
    [
        "mqtt://pi:s3cret@broker",
        "mqtt://pi:a/s3cret?x@broker",
        "mqtt://me@plant:s3cret@broker",
        "mqtt://pi%3As3cret@broker",
        "mqtt:pi:s3cret@broker",
        "amqp://pi:s3cret@broker",
        "mqtt://pi@broker?password=s3cret",
    ],
)
def test_a_password_in_the_url_is_refused_and_not_repeated(url):
    with pytest.raises(InputError, match="password") as refusal:
        output_from_url(url)
    assert "s3cret" not in str(refusal.value)


@given(
    st.sampled_from(["sqlite:", "csv:", "mqtt://", "modbus://", "http://"]),
    st.text("a1:/@[]?&=%.# é", max_size=12),
)
def test_any_text_gives_an_output_or_a_message(kind, rest):
    with suppress(InputError):
        assert output_from_url(kind + rest).name.startswith(kind)
