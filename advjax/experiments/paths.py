"""Finding and changing the fields inside nested components."""

from collections.abc import Iterator, Mapping
from typing import Any

from advjax.core.checks import unknown
from advjax.core.component import Component, assemble, fields

Path = tuple[str, ...]


def children(node: Any) -> dict[str, Any]:
    if isinstance(node, Component):
        return {field.name: getattr(node, field.name) for field in fields(node)}
    return dict(node) if isinstance(node, Mapping) else {}


def walk(node: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Every field below `node`, with its path."""
    for name, child in children(node).items():
        yield (*path, name), child
        yield from walk(child, (*path, name))


def get(node: Any, path: Path) -> Any:
    for name in path:
        node = children(node)[name]
    return node


def find(root: Any, name: str) -> Path:
    """The one field that `name` means: "dt", "env.dt", or any dotted part of its path."""
    words = tuple(str(name).split("."))
    # What a builder worked out, such as an MDP's tables, is no setting.
    derived = [path for path, part in walk(root) if not getattr(part, "holds_settings", True)]
    paths = [path for path, _ in walk(root) if not any(path[: len(d)] == d for d in derived)]
    if words in paths:
        return words
    matches = [path for path in paths if path[-1] == words[-1] and _in_order(words, path)]
    if len(matches) > 1:
        raise ValueError(
            f"{name!r} is ambiguous; write one of: {', '.join(map('.'.join, matches))}"
        )
    if not matches:
        names = (".".join(path) if len(words) > 1 else path[-1] for path in paths if len(path) > 1)
        parts = [type(p).__name__ for p in children(root).values() if isinstance(p, Component)]
        raise ValueError(
            f"{unknown('field', name, dict.fromkeys(names))}. Those are the fields of "
            f"{', '.join(parts)}. To vary anything else, sweep whole parts: "
            'over={"env": [...]} or over={"learner": [...]}.'
        )
    return matches[0]


def changed(node: Any, changes: Mapping[Path, Any], validate: bool = True) -> Any:
    """A copy of `node` with new values at some paths. A part's changes are made all at once."""
    node = changes.get((), node)
    new = {}
    for name in dict.fromkeys(path[0] for path in changes if path):
        inner = {path[1:]: value for path, value in changes.items() if path[:1] == (name,)}
        new[name] = changed(children(node)[name], inner, validate)
    if not new:
        return node
    if not isinstance(node, Component):
        return {**node, **new}
    return node.replace(**new) if validate else assemble(type(node), (children(node) | new).items())


def _in_order(words: Path, path: Path) -> bool:
    rest = iter(path)
    return all(word in rest for word in words)
