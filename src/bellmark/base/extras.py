"""Import what only an extra installs."""

import importlib
import json
from typing import Any
from urllib.parse import urlsplit

from bellmark.base.errors import MissingExtraError


def require(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as missing:
        raise MissingExtraError(
            f"this needs {missing.name}; {_install_advice(extra)}", name=missing.name
        ) from None


def _install_advice(extra: str) -> str:
    """Name the place that pip recorded (PEP 610). No package index has this project by its name."""
    from importlib import metadata
    from urllib.request import url2pathname

    installed = metadata.distributions(name="bellmark")
    records = (found.read_text("direct_url.json") for found in installed)
    origin = json.loads(next(filter(None, records), "{}"))
    if not (url := origin.get("url")):
        return f'in bellmark\'s source folder, run: pip install ".[{extra}]"'
    if vcs := origin.get("vcs_info"):
        url = url.replace("file:///", "file://localhost/", 1)  # Older pips insist on a host.
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    if url.startswith("file:") and "subdirectory" not in origin:
        editable = "-e " * origin.get("dir_info", {}).get("editable", False)
        return f'run: pip install {editable}"{url2pathname(urlsplit(url).path)}[{extra}]"'
    folder = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    return f'run: pip install "bellmark[{extra}] @ {url}{folder}"'
