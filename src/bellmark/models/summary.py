"""How results print."""

from typing import Any

from bellmark.models.conveniences import Displayable


class Summarised(Displayable):
    """Prints as a title over a few aligned facts."""

    def _facts(self) -> dict[str, Any]:
        raise NotImplementedError

    def _remarks(self) -> dict[str, str]:
        return {}

    def facts(self) -> dict[str, Any]:
        """What is printed, by name."""
        return self._facts() | self._remarks()

    def __repr__(self) -> str:
        facts = self.facts()
        width = max(map(len, facts))
        lines = (f"  {name:<{width}}  {fact}" for name, fact in facts.items())
        return "\n".join([type(self).__name__, *lines])
