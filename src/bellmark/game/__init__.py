"""Swingy Monkey to play or to watch. All of its art is drawn here, in code."""

from bellmark.game.playing import play

__all__ = ["play"]
