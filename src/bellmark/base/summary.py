"""How results print."""

from typing import Any


class Summarised:
    """Prints as a title over a few aligned facts."""

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def __repr__(self) -> str:
        facts = self._facts()
        width = max(map(len, facts))
        lines = (f"  {name:<{width}}  {fact}" for name, fact in facts.items())
        return "\n".join([type(self).__name__, *lines])
