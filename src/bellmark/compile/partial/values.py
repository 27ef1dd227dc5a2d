"""What the interpreter handles: Python's own objects, and stand-ins for those not yet known.

A tuple is a real tuple, whose members may be variables. What the function makes and may change
is a `Node`. Any other object is the user's own, and is never changed.
"""

import dataclasses
import functools
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from types import FunctionType, GeneratorType, MethodType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from bellmark.base.errors import CompileError
from bellmark.compile.partial.instructions import MOST_WHOLE

# A value without its leaves: a leaf's type, (class, tag, *forms), or the number of an earlier node.
Form = Any

TRUTHS = frozenset({bool, np.bool_})
WHOLES = TRUTHS | {int, np.int64}
NUMBERS = WHOLES | {float, np.float64}  # A register holds these, and a handle to anything else.
_OWN_KEYS = {int, str}  # Equal objects of these kinds are alike in every way.
_OF_TUPLES = "init eq ne hash bool len iter reversed contains getitem add radd mul rmul"
SHORT = 32  # A longer tuple of constants is one leaf.


class Huge:
    """The kind of a whole number that is too large for a register."""


class Null:
    """What Python puts beside a function that has no `self`, and in a name that has no value."""


NULL = Null()
_COMMON = {Null, type(None), bool, float, str}  # Leaves whose type is their kind.


class Variable:
    """A value that is in a register when the program runs, and whose type is known."""

    __slots__ = "kind", "register"

    def __init__(self, register: int, kind: type) -> None:
        self.register, self.kind = register, kind


class Node:
    """Its `parts` are values. Its `tag` is the rest, for which code is specialised."""

    __slots__ = "parts", "tag"
    stands_for: ClassVar[type] = object

    def __init__(self, tag: Any, parts: Iterable[Any]) -> None:
        self.tag, self.parts = tag, list(parts)

    @property
    def kind(self) -> type:
        return self.stands_for

    def real(self, parts: list[Any]) -> Any:
        """What it stands for, given that of its parts."""
        raise CompileError(f"a {self.kind.__name__} is passed to a library")


class List(Node):
    """FIXED or GROWN, its parts are its items. SPILLED, it has a last cell, length and index."""

    FIXED, GROWN, SPILLED = range(3)
    stands_for = list

    def real(self, parts: list[Any]) -> Any:
        return parts


class Deque(Node):
    """Its tag is its greatest length."""

    stands_for = deque

    def real(self, parts: list[Any]) -> Any:
        return deque(parts, self.tag)


class Keys(NamedTuple):
    kind: type
    default: type | None  # For a defaultdict.
    is_grown: bool = False  # By a comprehension, and so perhaps in many ways.
    is_spilled: bool = False
    is_sealed: bool = False  # It was spilled before a draw, which cannot undo a change.


class Dict(Node):
    """Its parts are (key, value) pairs. Spilled, it has a number and a List of (key, slot)."""

    tag: Keys

    @property
    def kind(self) -> type:
        return self.tag.kind

    def real(self, parts: list[Any]) -> Any:
        if self.kind is defaultdict:
            return defaultdict(self.tag.default, parts)
        return self.kind(dict(parts))


class View(Node):
    """The keys, values or items, as its tag says, of the Dict that is its part."""

    @property
    def kind(self) -> type:
        return type(getattr({}, self.tag)())

    def real(self, parts: list[Any]) -> Any:
        return getattr(parts[0], self.tag)()


class Set(Node):
    """Its parts are the (method, argument) calls that made it, since they decide its order."""

    stands_for = set

    def real(self, parts: list[Any]) -> Any:
        made: set[Any] = set()
        for method, argument in parts:
            getattr(made, method)(argument)
        return made


class Vector(Node):
    """A short array. Its tag is its type of number, and whether it may share its memory."""

    stands_for = np.ndarray

    def real(self, parts: list[Any]) -> Any:
        array = np.array(parts, self.tag[0])
        array.flags.writeable = False  # A change to this copy would be lost.
        return array


class Row(Node):
    """Part of a table of numbers, of its tag's type. Its parts are the table and some indices."""

    @property
    def kind(self) -> type:
        return self.tag

    def real(self, parts: list[Any]) -> Any:
        return functools.reduce(lambda table, index: table[index], parts)


class Range(Node):
    """Its parts are a start, a stop and a constant step."""

    stands_for = range

    def real(self, parts: list[Any]) -> Any:
        return range(*parts)


class Slice(Node):
    stands_for = slice

    def real(self, parts: list[Any]) -> Any:
        return slice(*parts)


class Instance(Node):
    """An object of the user's class. Its tag is the class, and the names of its parts."""

    @property
    def kind(self) -> type:
        return self.tag[0]

    def real(self, parts: list[Any]) -> Any:
        made: Any = object.__new__(self.kind)
        for name, part in zip(self.tag[1], parts, strict=True):
            object.__setattr__(made, name, part)
        return made


class Cell(Node):
    """A variable that an inner function shares."""


class Closure(Node):
    """Its tag is a Routine. Its parts are its defaults, keyword defaults and cells."""

    stands_for = FunctionType


class Method(Node):
    """A function and its first argument."""

    stands_for = MethodType


class Cursor(Node):
    """An iterator. Its parts are a sequence, a position, and a node that must keep its size.

    The position is its tag too, while its loop is unrolled.
    """

    stands_for = type(iter(()))


class Frame(Node):
    """A call or a generator. Its tag is a Routine and a position, and its parts end in a stack."""

    stands_for = GeneratorType


class Call(NamedTuple):
    """What a rule gives to have the interpreter make another call in its place."""

    function: Any
    arguments: tuple[Any, ...]
    keywords: dict[str, Any] | None = None


_STAND_INS = Variable, Node


def kind_of(value: Any) -> Any:
    if (kind := type(value)) in _COMMON:
        return kind
    if isinstance(value, _STAND_INS):
        return value.kind
    return Huge if kind in (int, np.int64) and not -MOST_WHOLE < value < MOST_WHOLE else kind


def is_tuple(value: Any) -> bool:
    """Whether it is a tuple or a named one, and so no more than its members."""
    kind: Any = type(value)
    return kind is tuple or (isinstance(value, tuple) and is_named_tuple(kind))


def is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(is_constant, value))
    return not isinstance(value, _STAND_INS)


@functools.lru_cache(1024)
def is_named_tuple(kind: Any) -> bool:
    if not (issubclass(kind, tuple) and hasattr(kind, "_fields")):
        return False
    names = (f"__{name}__" for name in _OF_TUPLES.split())
    return all(getattr(kind, name, None) is getattr(tuple, name, None) for name in names)


def is_generated(method: Any) -> bool:
    """Whether `dataclass` or `namedtuple` wrote it."""
    if not isinstance(method, FunctionType):
        return False
    is_of_tuple = method.__module__.startswith("namedtuple_") if method.__module__ else False
    return is_of_tuple or method.__code__.co_qualname.startswith("__create_fn__")


@functools.lru_cache(1024)
def fields_of(kind: Any) -> tuple[str, ...] | None:
    """The fields of a frozen dataclass that is equal to another just when they are."""
    if not (dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen):  # type: ignore[union-attr]
        return None
    fields = dataclasses.fields(kind)
    is_plain = is_generated(vars(kind).get("__eq__")) and kind.__ne__ is object.__ne__
    is_plain = is_plain and all(field.compare for field in fields)
    return tuple(field.name for field in fields) if is_plain else None


def opened(value: Any) -> Any:
    """A frozen dataclass as an Instance. Anything else as it is."""
    names = fields_of(kind_of(value))
    if (
        names is None
        or isinstance(value, Node | Variable)
        or len(getattr(value, "__dict__", names)) != len(names)
    ):
        return value
    return Instance((type(value), names), (getattr(value, name) for name in names))


class Flattened:
    """A value taken apart into a hashable `form` and its `leaves`, which `rebuilt` undoes."""

    def __init__(self, value: Any, *, is_label: bool = False) -> None:
        self.leaves: list[Any] = []
        self.nodes: list[Node] = []
        self._numbers: dict[int, int] = {}
        self._is_label = is_label  # Then it is opened completely, and nothing in it is shared.
        self.form: Form = self._flatten(value)

    def _flatten(self, value: Any) -> Form:
        if (kind := type(value)) is Variable or kind in _COMMON:
            self.leaves.append(value)
            return value.kind if kind is Variable else kind
        if is_tuple(value) and (self._is_label or len(value) <= SHORT or not is_constant(value)):
            return type(value), None, *map(self._flatten, value)
        if self._is_label:
            value = opened(value)
        if not isinstance(value, Node):
            self.leaves.append(value)
            return kind_of(value)
        if id(value) in self._numbers and not self._is_label:
            return self._numbers[id(value)]
        self._numbers[id(value)] = len(self.nodes)
        self.nodes.append(value)
        return type(value), value.tag, *map(self._flatten, value.parts)


def rebuilt(form: Form, leaves: Iterator[Any], nodes: list[Node] | None = None) -> Any:
    if isinstance(form, type):
        return next(leaves)
    nodes = [] if nodes is None else nodes
    if isinstance(form, int):
        return nodes[form]
    if not (is_a_tuple := issubclass(kind := form[0], tuple)):
        nodes.append(node := kind(form[1], ()))
    # Most members are leaves, which are spared a call.
    parts = [next(leaves) if type(x) is type else rebuilt(x, leaves, nodes) for x in form[2:]]
    if is_a_tuple:
        return tuple.__new__(kind, parts)
    node.parts = parts
    return node


def kinds_in(form: Form) -> Iterator[type]:
    """Those of its leaves."""
    if isinstance(form, tuple):
        for member in form[2:]:
            yield from kinds_in(member)
    elif isinstance(form, type):
        yield form


def real(value: Any, made: dict[Node, Any]) -> Any:
    """What a value without variables stands for. Each node's one object is noted in `made`."""
    if isinstance(value, Node):
        if value not in made:
            made[value] = value.real([real(part, made) for part in value.parts])
        return made[value]
    if is_tuple(value):
        return tuple.__new__(type(value), [real(member, made) for member in value])
    return value


def is_changeable(node: Node) -> bool:
    if isinstance(node, Instance):
        return fields_of(node.kind) is None
    return not isinstance(node, Range | Slice | Row | Method)


def exact_key(value: Any) -> object:
    """Equal only for objects that no function can tell apart, short of asking for identity."""
    kind = type(value)
    if kind in (str, int, bool, bytes, np.str_):
        return kind, value
    if kind in (float, complex, range) or kind.__module__ == "fractions":
        return kind, repr(value)
    if isinstance(value, np.generic) or (kind is np.ndarray and value.size <= 8 * SHORT):
        if not value.dtype.hasobject:
            return kind, value.dtype, value.shape, value.strides, value.tobytes()
    elif kind in (set, frozenset):  # Equal sets may differ in their order.
        is_plain = _OWN_KEYS.issuperset(map(type, value))
        return kind, value.__sizeof__(), *(value if is_plain else map(exact_key, value))
    elif (kind is list or is_tuple(value)) and len(value) <= 8 * SHORT:
        return kind, *map(exact_key, value)
    return id(value)
