import re

import pytest

from spectredge_cli.main import COMMANDS
from spectredge_trainer.recipes import MODELS, STAGES
from tests.manual import PAGES, QUICK_PAGES, ROOT, examples, follow

SLOW = pytest.mark.acceptance


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=() if page in QUICK_PAGES else SLOW) for page in PAGES if examples(page)],
)
def test_the_examples_run(page, tmp_path):
    status, output = follow(page, tmp_path)
    assert status == 0, output


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_every_command_and_recipe_step_is_described():
    described = set(re.findall(r"`([\w-]+)", (ROOT / "docs/commands.md").read_text()))
    assert described >= {*COMMANDS, *STAGES, *MODELS}
