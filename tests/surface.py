"""The public surface as lines of text, and which changes to it would break a program.

The check of releases runs this file under each release too, so it imports only what they have.
"""

import ast
import dataclasses
import inspect
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

import typer

import arena
import ratings
from arena.cli import app
from arena.config import Config

_SIGNATURE = re.compile(r"([\w.]+)(\(.*\))")
_COMMAND = re.compile(r"(arena [\w-]+): ?(.*)")
_REQUIRED = re.compile(r"(arena [\w-]+) (\S+) is required")


def surface() -> list[str]:
    config = Config.model_validate({"models": {"name": {"price": {}}}, "survey": {"name": {}}})
    return [*_names(), *_commands(), *_config_keys(config.model_dump(mode="json"))]


def _names() -> Iterator[str]:
    for package in (arena, ratings):
        for name in sorted(package.__all__):
            value, full = getattr(package, name), f"{package.__name__}.{name}"
            yield from _members(full, value) if inspect.isclass(value) else [full + _bare(value)]


def _bare(function) -> str:
    """The signature without its annotations."""
    whole = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in whole.parameters.values()]
    return str(whole.replace(parameters=bare, return_annotation=whole.empty))


def _members(name: str, kind: type) -> Iterator[str]:
    if dataclasses.is_dataclass(kind):
        yield from (f"{name}.{f.name}" for f in dataclasses.fields(kind) if f.name[0] != "_")
    else:
        yield name + (_bare(kind) if inspect.isfunction(kind.__init__) else "")
    bases = [base for base in kind.__mro__[:-1] if base.__module__ == "builtins"]
    yield from (f"{name} subclasses {base.__name__}" for base in bases)
    for member, value in inspect.getmembers(kind):
        if member[0] != "_" and inspect.isfunction(value):
            yield f"{name}.{member}{_bare(value)}"
        elif member[0] != "_" and isinstance(value, property | cached_property):
            yield f"{name}.{member}"


def _commands() -> Iterator[str]:
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        flags = [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]
        yield f"arena {name}: {' '.join(flags)}"
        for parameter in command.params:
            flag = f"arena {name} {parameter.opts[0]}"
            if parameter.required:
                yield f"{flag} is required"
            elif parameter.default:
                yield f"{flag} = {parameter.default}"


def _config_keys(table: dict, prefix: str = "") -> Iterator[str]:
    for key, default in table.items():
        if default and isinstance(default, dict):
            yield from _config_keys(default, f"{prefix}{key}.")
        else:
            yield f"arena.toml {prefix}{key} = {default!r}"


def breaking_changes(released: Iterable[str], current: Iterable[str]) -> list[str]:
    """What a program written against the released lines would trip over in the current ones."""
    before, after = dict(map(_split, released)), dict(map(_split, current))
    changes = []
    for name, old in before.items():
        new = after.get(name)
        if new is None:
            changes += [] if _REQUIRED.fullmatch(name) else [f"{name}: gone or changed"]
        elif new != old:
            compare = _command_changes if name.startswith("arena ") else _signature_changes
            changes += [f"{name}: {change}" for change in compare(old, new)]
    # What 0.1.0 recorded says which flags there were, but not which were required.
    marks_required = any(map(_REQUIRED.fullmatch, before))
    for line in after.keys() - before.keys():
        if (required := _REQUIRED.fullmatch(line)) and required[1] in before:
            command, flag = required.groups()
            if marks_required or flag not in before[command].split():
                changes.append(f"{command}: {flag} is newly required")
    return changes


def _split(line: str) -> tuple[str, str]:
    """A line's name, and its signature or flags if it has any."""
    match = _SIGNATURE.fullmatch(line) or _COMMAND.fullmatch(line)
    return (match[1], match[2]) if match else (line, "")


def _command_changes(old: str, new: str) -> Iterator[str]:
    yield from (f"{flag} is gone" for flag in old.split() if flag not in new.split())
    was, now = ([word for word in flags.split() if word[0] != "-"] for flags in (old, new))
    yield from (f"{name} moved" for i, name in enumerate(was) if name in now[:i] + now[i + 1 :])


@dataclasses.dataclass(frozen=True)
class _Argument:
    position: int | None
    by_keyword: bool
    default: str | None


def _arguments(signature: str) -> dict[str, _Argument]:
    """By name, where ``*args`` is called ``*`` and ``**options`` is called ``**``."""
    parsed = ast.parse(f"def _{signature}: ...").body[0].args
    positional = parsed.posonlyargs + parsed.args
    defaults = [None] * (len(positional) - len(parsed.defaults)) + parsed.defaults
    arguments = {
        one.arg: _Argument(
            positional.index(one) if one in positional else None,
            one not in parsed.posonlyargs,
            default and ast.unparse(default),
        )
        for one, default in zip(
            positional + parsed.kwonlyargs, defaults + parsed.kw_defaults, strict=True
        )
    }
    if parsed.vararg:
        arguments["*"] = _Argument(len(positional), False, "()")
    if parsed.kwarg:
        arguments["**"] = _Argument(None, False, "{}")
    return arguments


def _signature_changes(old: str, new: str) -> Iterator[str]:
    if not new:
        yield "no longer takes arguments"
        return
    before, after = _arguments(old or "()"), _arguments(new)
    for name, was in before.items():
        if (now := after.get(name)) is None:
            yield f"{name} is gone"
        elif was.position not in (None, now.position):
            yield f"{name} moved"
        elif was.by_keyword and not now.by_keyword:
            yield f"{name} can no longer be named"
        elif was.default not in (None, now.default):
            yield f"{name} no longer defaults to {was.default}"
    for name, now in after.items():
        if name not in before and now.default is None:
            yield f"{name} is newly required"
