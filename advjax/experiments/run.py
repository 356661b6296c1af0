"""Running a population of learners, or a sweep of populations."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from advjax.core.archive import writable_folder
from advjax.core.arrays import cast_reals
from advjax.core.checks import real_dtype, whole_number
from advjax.core.protocols import Environment, Experience, Exploration, Learner
from advjax.core.version import __version__
from advjax.engine import hosts
from advjax.engine.checkpoint import Checkpoint
from advjax.engine.driver import Driver
from advjax.engine.execute import execute
from advjax.engine.job import Criterion, Job
from advjax.engine.progress import Progress, progress_bar
from advjax.engine.stages import numerics
from advjax.experiments import paths
from advjax.experiments.budget import Budget, recorded_steps
from advjax.experiments.encoding import describe, encode
from advjax.experiments.interruption import interrupted
from advjax.experiments.learned import Learned, leaf_name
from advjax.experiments.limits import require_room
from advjax.experiments.probes import ours, probe
from advjax.experiments.result import Result
from advjax.experiments.sweep import OneOrSeveral, Sweep, Variant
from advjax.experiments.tabulate import Part, refuse_clashes, tabulate


def run(
    env: OneOrSeveral[Environment],
    learner: OneOrSeveral[Learner] | None = None,
    *,
    learners: int = 100,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int = 0,
    until: Criterion | None = None,
    over: Mapping[str, Any] | None = None,
    paired: bool | Sequence[str] = False,
    repeats: int | None = None,
    exploration: Exploration | None = None,
    experience: Experience | None = None,
    metrics: Callable[..., Mapping[str, Any]] | None = None,
    record: int | Iterable[int] | None = None,
    dtype: Any = None,
    checkpoint: str | os.PathLike[str] | None = None,
    progress: bool | Progress = True,
) -> Result:
    """Let a population of independent learners learn `env`, on every core or accelerator.

    Args:
        env, learner: one of each; or a list to compare, or a dict that also names them.
        learners: the size of the population.
        steps: the most steps that each learner takes; 10,000 unless `seconds` is given.
        seconds: the same budget in the problem's own time.
        seed: a learner's draws depend only on this, the repeat, its index and the step.
        until: a criterion from `below` or `above`. A population stops soon after it holds, or
            once one of its learners has diverged.
        over: values to try for fields of the parts, by name. Each combination is a cell.
        paired: True to step through the lists of `over` together, or the names of those to pair.
        repeats: how many times to run each cell, with other draws.
        exploration, experience: how actions are chosen, and where transitions come from.
        metrics: more to measure, as a function `(env, learner, state) -> {name: number}`.
        record: the steps at which curves are recorded, or how many to space evenly.
        dtype: float64 or float32. The default is float64, or float32 for networks.
        checkpoint: a folder to save progress in. The same call resumes from it.
        progress: whether to show a bar, or a function to call with the fraction done.

    Raises:
        Interrupted: on Ctrl-C. It holds what was computed.

    >>> import advjax as aj
    >>> learner = aj.AdvantageUpdating(alpha=0.9, beta=0.3, omega=0.5)
    >>> result = aj.run(aj.LQR(dt=1e-8), learner, until=aj.below("policy_error", 1e-3))
    >>> 200 < result.steps_to_learn < 280
    True
    """
    learners = whole_number("learners", learners, least=1)
    seed, budget = whole_number("seed", seed, most=2**64 - 1), Budget.read(steps, seconds)
    repeats = None if repeats is None else whole_number("repeats", repeats, least=1)
    if not isinstance(until, Criterion | None):
        raise TypeError(f'until must be like aj.below("policy_error", 1e-3); got {until!r}')
    if not isinstance(checkpoint, str | os.PathLike | None):
        raise TypeError(f'checkpoint must name a folder, such as "my-run"; got {checkpoint!r}')
    sweep = Sweep(over, paired, repeats, env=env, learner=learner)
    require_room(sweep.cells, learners)
    given = {"exploration": exploration, "experience": experience, "metrics": metrics}
    variants = sweep.variants({"env": env, "learner": learner, **given})
    variants = [piece for variant in variants for piece in budget.split(variant)]
    experiments = [variant.experiment for variant in variants]
    if dtype is None:
        dtype = np.result_type(*(experiment.learner.default_dtype for experiment in experiments))
    dtype = real_dtype(dtype)
    lengths = [budget.steps_of(variant)[0].item() for variant in variants]
    marks = [
        recorded_steps(
            e.profile.default_record(until is not None) if record is None else record,
            n,
            max(lengths),
            sweep.cells * learners,
        )
        for e, n in zip(experiments, lengths, strict=True)
    ]
    settings = {
        "learners": learners,
        **budget._asdict(),
        "seed": seed,
        "until": until and str(until),
        "dtype": dtype.name,
        **describe(experiments[0]),
        **describe({"over": sweep.values}),
        "shape": [[name, size] for name, size in sweep.sizes.items()],
    }

    with numerics():
        drivers = [
            Driver(Job(*_task(variant, dtype), variant.repeat, learners, length, seed, until, at))
            for variant, length, at in zip(variants, lengths, marks, strict=True)
        ]
        names = list(dict.fromkeys(name for driver in drivers for name in driver.trace.metrics))
        refuse_clashes(sweep, names)
        for driver in drivers:
            require_room(sweep.cells, learners, len(driver.job.marks), driver.trace)
        saver = None
        if checkpoint is not None or jax.process_count() > 1:
            others = {f"variant {i}": experiment for i, experiment in enumerate(experiments) if i}
            identity = settings | describe({**others, "record": np.concatenate(marks)})
            if jax.process_count() > 1:
                hosts.require_same_run(identity)
            if checkpoint is not None:
                folder = writable_folder("checkpoint", checkpoint)
                saver = Checkpoint(folder, identity, probe(experiments, dtype), ours(experiments))
        with _reporter(progress, until) as report:
            ledgers = execute(drivers, report, saver)

    parts = [Part(*each) for each in zip(variants, drivers, ledgers, strict=True)]
    versions = {"advjax": __version__, "jax": jax.__version__, "numpy": np.__version__}
    result = Result(
        settings, versions, names, *tabulate(sweep, parts, names), [*map(_learned, parts)]
    )
    if not all(ledger.finished.all() for ledger in ledgers):
        raise interrupted(result)
    return result


def _task(variant: Variant, dtype: Any) -> tuple[Any, dict[int, np.ndarray]]:
    """The variant's experiment in one dtype, and its swept values by the position of the leaf."""
    task = variant.experiment.with_optimum()
    swept = jax.tree.leaves(paths.changed(task, variant.swept, validate=False))
    pairs = enumerate(zip(swept, jax.tree.leaves(task), strict=True))
    changing = {index: values for index, (values, first) in pairs if values is not first}
    return jax.tree.map(np.asarray, cast_reals(task, dtype)), cast_reals(changing, dtype)


def _reporter(progress: bool | Progress, until: Criterion | None) -> Any:
    if callable(progress):
        return contextlib.nullcontext(progress)
    if progress and jax.process_index() == 0:
        return progress_bar(bound="at most " if until else "")
    return contextlib.nullcontext(lambda done: None)


def _learned(part: Part) -> Learned:
    experiment, cells, swept, _ = part.variant
    state = jax.tree.unflatten(part.driver.trace.learned_structure, part.ledger.learned)
    leaves = {leaf_name(path): leaf for path, leaf in jax.tree.leaves_with_path(state)}
    parts = {"env": experiment.env, "learner": experiment.learner}
    arrays: dict[str, np.ndarray] = {}
    return Learned(parts, (encode(parts, arrays), arrays), cells, swept, leaves)
