from pathlib import Path


def test_a_policy_from_a_script_is_filmed(answer):
    Path("lazy.py").write_text("def swing(observation):\n    return 0\n")
    found = answer("play swingy-monkey --policy lazy.py:swing --gif fall.gif --seconds 0.3")
    assert not any(found["scores"])
    assert Path("fall.gif").read_bytes().startswith(b"GIF8")
