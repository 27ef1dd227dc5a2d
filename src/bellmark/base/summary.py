"""How results print."""

from typing import Any


class Summarised:
    """Prints as a title over a few aligned facts."""

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _remarks(self) -> dict[str, str]:
        return {}

    def __repr__(self) -> str:
        facts = self._facts() | self._remarks()
        width = max(map(len, facts))
        lines = (f"  {name:<{width}}  {fact}" for name, fact in facts.items())
        return "\n".join([type(self).__name__, *lines])
