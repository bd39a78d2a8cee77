import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spectredge import InputError
from spectredge.board.store import Store
from spectredge_export.deploy.fleet import deploy, rollback
from spectredge_export.deploy.request import Outcome, Request, answer


@given(share=st.floats(0, 1, exclude_max=True))
def test_a_request_cut_anywhere_leaves_no_trace(versions, tmp_path_factory, share):
    folder = tmp_path_factory.getbasetemp() / "never made"
    request = Request("deploy", model=versions[0].path.read_bytes()).encode(str(folder))
    outcome = answer(io.BytesIO(request[: int(share**4 * len(request))]))
    assert outcome.outcome == "failed" and "nothing was changed" in outcome.message
    assert not folder.exists()


def test_a_newer_request_is_refused(tmp_path):
    request = (
        Request("rollback").encode(str(tmp_path)).replace(b'"format_version": 1', b'"format_version": 2')
    )
    assert "upgrade spectredge" in answer(io.BytesIO(request)).message


@given(st.binary(), st.text())
def test_the_answer_is_found_behind_a_login_banner_but_only_when_whole(banner, message):
    outcome = Outcome.failure(message)
    assert Outcome.find(banner + outcome.encode() + banner) == outcome
    assert Outcome.find(banner + outcome.encode()[:-2]) is None


def test_a_store_named_twice_goes_back_once(versions, tmp_path):
    outcomes = [deploy(version.path, [str(tmp_path)]).popitem()[1] for version in [*versions, versions[-1]]]
    assert [outcome.outcome for outcome in outcomes] == ["deployed"] * 3 + ["unchanged"]
    assert str(tmp_path) in outcomes[0].message
    (outcome,) = rollback([str(tmp_path), f"{tmp_path}/."]).values()
    assert outcome == Outcome("rolled back", versions[2].id, versions[1].id)
    assert Store(tmp_path).current_id() == versions[1].id


def test_a_mistyped_target_stops_all_before_any_is_changed(versions, tmp_path):
    with pytest.raises(InputError, match="names no folder"):
        deploy(versions[0].path, [str(tmp_path / "store"), "pi:"])
    assert not list(tmp_path.iterdir())


def test_a_file_is_no_target(versions):
    before, target = versions[1].path.read_bytes(), str(versions[1].path)
    assert "is a file" in deploy(versions[0].path, [target])[target].message
    assert "holds no deployed model" in rollback([target])[target].message
    assert versions[1].path.read_bytes() == before
