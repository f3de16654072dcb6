"""A function's fingerprint, which tells an edited function from the one that has answered."""

import dis
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

_PLAIN = (str, bytes, int, float, type(None))
_CONTAINERS = (tuple, frozenset, list, dict, set)
_ASSIGNS = {"STORE_GLOBAL": ("", "."), "STORE_DEREF": ("",), "STORE_ATTR": (".",)}
"""The names that each step changes. An attribute's starts with a dot, and a global is one too."""


def fingerprint(function: Callable[..., object], version: str = "") -> str:
    """A hash of a function's code, and of the constants and the user's own code that it names.

    Comments and line numbers are no part of it, nor is what the code may change as it runs: a
    variable that it assigns, and a list, dict or set whose name is not in capitals.
    """
    walk = _Walk(function)
    walk.visit(function)
    constants = [text for name, text in walk.constants if name not in walk.assigned]
    return hashlib.sha256(repr([version, walk.code, constants]).encode()).hexdigest()[:16]


class _Walk:
    """Follows names from a function, without running anything or entering other libraries."""

    def __init__(self, start: Callable[..., object]) -> None:
        self.code: list[str] = []
        self.constants: list[tuple[str, str]] = []
        self.assigned: set[str] = set()
        self._seen: set[tuple[int, object]] = set()
        self._module = _module_name(
            inspect.unwrap(start.func if isinstance(start, partial) else start)
        )
        self._libraries = (
            sysconfig.get_path("stdlib"),
            site.getusersitepackages(),
            *site.getsitepackages(),
        )

    def visit(self, value: object, name: str = "", used: frozenset[str] = frozenset()) -> None:
        """``name`` is the variable that holds ``value``, in code that has ``used`` those names."""
        if isinstance(value, (*_PLAIN, *_CONTAINERS)):
            self.constants.append((name, _constant(value, mutable=name.isupper())))
        elif isinstance(value, partial):
            for given in (value.func, *value.args, *value.keywords.values()):
                self.visit(given, name, used)
        elif isinstance(value, MethodType):
            self._function(value.__func__, value.__self__)
        elif isinstance(value, FunctionType):
            self._function(value)
        elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
            self.visit(wrapped, name, used)
        elif self._is_own(value) and self._is_new(value, used):
            for attribute in sorted(used | {"__call__"}):
                found = inspect.getattr_static(value, attribute, None)
                if isinstance(found, FunctionType) and not isinstance(value, ModuleType):
                    self._function(found, value)
                elif found is not None:
                    self.visit(found, f".{attribute}", used)

    def _function(self, function: object, owner: object = None) -> None:
        if not isinstance(function, FunctionType) or not self._is_new(function, id(owner)):
            return
        self._function(vars(function).get("__wrapped__"), owner)
        if not self._is_own(function):
            return
        codes = list(_with_inner(function.__code__))
        for code in codes:
            self.code.append(repr((code.co_code, code.co_names, _constant(code.co_consts))))
            steps = dis.get_instructions(code)
            assigned = {dot + i.argval for i in steps for dot in _ASSIGNS.get(i.opname, ())}
            self.assigned |= assigned - {name for one in codes for name in one.co_cellvars}
        used = frozenset(name for code in codes for name in code.co_names)
        named = {
            name: function.__globals__[name] for name in sorted(used & {*function.__globals__})
        }
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # a variable that has no value yet
                named[name] = cell.cell_contents
        for name, value in (named | (function.__kwdefaults__ or {})).items():
            self.visit(value, name, used)
        for value in (*(function.__defaults__ or ()), owner):
            self.visit(value, "", used)

    def _is_new(self, value: object, context: object) -> bool:
        before = len(self._seen)
        self._seen.add((id(value), context))
        return len(self._seen) > before

    def _is_own(self, value: object) -> bool:
        """Whether it comes from the first function's package, or from no installed one."""
        name = _module_name(value)
        if name.partition(".")[0] in sys.stdlib_module_names:
            return False
        file = getattr(sys.modules.get(name), "__file__", None) or ""
        same = name.partition(".")[0] == self._module.partition(".")[0]
        return same or not file.startswith(self._libraries)


def _module_name(value: object) -> str:
    if isinstance(value, MethodType):
        value = value.__func__
    if isinstance(value, FunctionType):  # a decorator's wrapper copies another's __module__
        return str(value.__globals__.get("__name__"))
    if isinstance(value, ModuleType):
        return value.__name__
    return (value if isinstance(value, type) else type(value)).__module__


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _constant(value: object, *, mutable: bool = False) -> str:
    """The same text in every process. It is empty for anything but plain data."""
    if isinstance(value, _PLAIN):
        return repr(value)
    if not isinstance(value, _CONTAINERS if mutable else (tuple, frozenset)):
        return ""
    items = value.items() if isinstance(value, dict) else value
    texts = [_constant(item, mutable=mutable) for item in items]
    return f"({','.join(sorted(texts) if isinstance(value, set | frozenset) else texts)})"
