import pytest

from spectredge import InputError
from spectredge_export.deploy.targets import Target


@pytest.mark.parametrize(
    ("text", "login", "folder"),
    [
        ("models", None, "models"),
        ("./a:b", None, "./a:b"),
        ("/srv/pi@home:1", None, "/srv/pi@home:1"),
        ("pi:models", "pi", "models"),
        ("lab@pi-4.local:~/my models", "lab@pi-4.local", "~/my models"),
        ("a.b@corp@pi:/srv/a:b@c", "a.b@corp@pi", "/srv/a:b@c"),
        ("lab@[::1]:models", "lab@::1", "models"),
        ("pi:2024-line", "pi", "2024-line"),
    ],
)
def test_targets_are_written_as_for_scp(text, login, folder):
    assert Target.parse(text) == Target(login, folder)
    assert str(Target.parse(text)) == text


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        ("pi:", "names no folder"),
        ("lab@pi", "names no folder"),
        ("raspberrypi.local", "names no folder"),
        ("127.0.0.1", "names no folder"),
        ("ssh://pi/models", "URL"),
        ("pi:2222:models", "port"),
        ("-v:models", "no host name"),
        ("my board:models", "no host name"),
        (":models", "no host name"),
    ],
)
def test_a_slip_does_not_become_a_folder(text, said):
    with pytest.raises(InputError, match=said):
        Target.parse(text)
