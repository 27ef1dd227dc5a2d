import json
from importlib import metadata

import pytest

from bellmark.base.extras import require

GIT = {"url": "https://example.org/b.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}


@pytest.mark.parametrize(
    ("origin", "command"),
    [
        (None, '".[play]"'),
        ({"url": "file:///my%20code/b", "dir_info": {}}, '"/my code/b[play]"'),
        ({"url": "file:///b", "dir_info": {"editable": True}}, '-e "/b[play]"'),
        ({"url": "file:///b.whl", "archive_info": {}}, '"/b.whl[play]"'),
        (GIT, '"bellmark[play] @ git+https://example.org/b.git@abc"'),
        (GIT | {"url": "file:///b"}, '"bellmark[play] @ git+file://localhost/b@abc"'),
        (
            GIT | {"subdirectory": "lib"},
            '"bellmark[play] @ git+https://example.org/b.git@abc#subdirectory=lib"',
        ),
    ],
)
def test_a_missing_extra_is_installed_from_where_bellmark_was(
    tmp_path, monkeypatch, origin, command
):
    if origin:
        (tmp_path / "direct_url.json").write_text(json.dumps(origin))
    monkeypatch.setattr(metadata, "distributions", lambda **_: [metadata.Distribution.at(tmp_path)])
    with pytest.raises(ModuleNotFoundError, match="this needs no_such_module") as raised:
        require("no_such_module", "play")
    assert str(raised.value).endswith(f"run: pip install {command}")
