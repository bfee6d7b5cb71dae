"""What a sweep found, in sentences: which axes matter, which setting won, and what to try next."""

import shlex
from collections.abc import Iterator, Sequence

from thetalab.base.errors import listed
from thetalab.base.findings import Finding
from thetalab.config.overrides import parse, spell
from thetalab.report.tables import number_in, show_difference
from thetalab.sweep.effects import Effect, Effects, cheapest, interactions, largest
from thetalab.sweep.ranking import Setting
from thetalab.sweep.space import Space, is_whole
from thetalab.tasks.metrics import Metric, Scores

COURSE_NAMES = {"model.hidden": "Hidden size", "train.lambda": "λ", "train.max_iter": "MaxIter"}


def verdict(
    space: Space, settings: Sequence[Setting], effects: Effects, scores: Scores, failures: int
) -> list[Finding]:
    """Say what a sweep found. `settings` have been compared, and `scores` are the winner's."""
    if not settings:
        return [Finding("failures", "Every trial failed.")]
    return [
        *_importances(space, settings),
        *_effects(settings, effects),
        *_winner(settings, effects, scores),
        *_failures(settings, failures),
        *_beyond_the_edge(space, settings[0], effects),
    ]


def _name(key: str) -> str:
    return COURSE_NAMES.get(key, key)


def _importances(space: Space, settings: Sequence[Setting]) -> Iterator[Finding]:
    """Say which key of a search matters most. Importances add up to 1 even if none matters."""
    if not space.importances:
        return
    if all(setting.is_close for setting in settings[1:]):
        yield Finding("no_effect", "No key makes a clear difference in this search.")
        return
    key = next(iter(space.importances))
    each = ", ".join(f"{_name(k)} {importance:.0%}" for k, importance in space.importances.items())
    message = f"{_name(key)} matters most. Optuna's importances are: {each}."
    yield Finding("importance", message, key=key)


def _effects(settings: Sequence[Setting], effects: Effects) -> Iterator[Finding]:
    """Give each axis of a grid a sentence, and then each two axes that interact."""
    metric = settings[0].metric
    stated: list[Effect] = []
    for key, axis in effects.items():
        effect = largest(axis)
        stated.append(effect)
        tied = [each.value for each in axis if each.behind.low <= 0]
        tie = f"makes no clear difference among {listed(tied)}"
        if effect.is_clear:
            verb = "may matter" if effect.lacks_luck else "matters"
            most = " most" if len(stated) == 1 and len(effects) > 1 else ""
            rest = f" It {tie}." if len(tied) > 1 else ""
            message = f"{_name(key)} {verb}{most}: {_beats(effect, metric)}.{rest}"
            yield Finding("effect", message, key=key)
        elif len(tied) > 1:
            widest = show_difference(metric, *effect.behind)
            yield Finding(
                "no_effect", f"{_name(key)} {tie}. They differ by up to {widest}.", key=key
            )

    crossed = {frozenset([i.key, i.effect.key]): i for i in interactions(settings, effects)}
    for each in crossed.values():
        verb = "may depend" if each.effect.lacks_luck else "depends"
        stated.append(each.effect)
        yield Finding(
            "interaction",
            f"The best value of {each.effect.key} {verb} on {each.key}: where that is "
            f"{each.value}, {_beats(each.effect, metric)}.",
            key=each.effect.key,
        )
    guessed = dict.fromkeys(effect.key for effect in stated if effect.lacks_luck)
    if guessed:
        yield Finding(
            "one_seed",
            "One seed and so few settings cannot measure the luck of the initial weights, so the "
            f"intervals for {' and '.join(guessed)} rest on a guess. Add train.seed=0,1,2.",
            "caveat",
            key="train.seed",
        )


def _beats(effect: Effect, metric: Metric) -> str:
    difference = show_difference(metric, *effect.behind)
    return f"{effect.best} beats {effect.value} by {difference}"


def _winner(settings: Sequence[Setting], effects: Effects, scores: Scores) -> Iterator[Finding]:
    """Name the winner, its scores, and the settings that may be as good."""
    winner = settings[0]
    metric = winner.metric
    yield Finding("best", f"Best: {winner.name}")
    score = f"{metric.show(winner.mean())}, give or take {metric.show(winner.margin())}"
    yield Finding("score", f"Its validation {metric.name} is {score}.")
    if "test" in scores:
        yield Finding("score", f"Its test {metric.name} is {metric.in_scores(scores['test'])}.")

    cheap = cheapest(settings, effects)
    if cheap is not winner:
        yield Finding(
            "cheapest",
            f"The cheapest setting that is not clearly worse is {cheap.name}. It takes "
            f"{cheap.best.work / winner.best.work:.0%} of the work, and is behind by "
            f"{show_difference(metric, *cheap.gap)}.",
        )
    close = sum(setting.is_close for setting in settings)
    if close:
        folds = "more folds" if winner.best.fold else "sweep.folds=5"
        yield Finding(
            "too_close",
            f"Too close to call: {close + 1} of the {len(settings)} settings may be the best. "
            f"More validation data, or {folds}, would narrow the intervals.",
        )
    elif len(settings) > 1:
        yield Finding("ahead", "It is clearly ahead of every other setting, on the same rows.")


def _failures(settings: Sequence[Setting], failures: int) -> Iterator[Finding]:
    if not failures:
        return
    yield Finding("failures", f"Failed trials: {failures}.", "warning")
    own = len(settings[0].outcomes)
    most = max(len(setting.outcomes) for setting in settings)
    if own < most:
        message = f"Only {own} of the winner's {most} trials finished, which may raise its mean."
        yield Finding("partial_winner", message, "caveat")


def _beyond_the_edge(space: Space, winner: Setting, effects: Effects) -> Iterator[Finding]:
    """Give the command that looks further along any axis whose last step was a clear gain."""
    point = winner.best.point
    widened = {}
    for key, axis in effects.items():
        further = [text for text in _further(axis) if space.allows(point, f"{key}={text}")]
        if further:
            widened[key] = f"{key}={','.join([axis[0].best, *further])}"
    if not widened:
        return
    overrides = {parse(line).key: line for line in (*point.overrides, *space.fixed)}
    overrides |= {key: f"{key}={','.join(axis)}" for key, axis in space.repeats.items()}
    command = shlex.join(["thetalab", "sweep", *(overrides | widened).values()])
    keys = " and the last ".join(widened)
    yield Finding("edge", f"The score is still improving at the last {keys} that was tried.")
    yield Finding("further", f"To look further: {command}")


def _further(axis: list[Effect]) -> list[str]:
    """Return the next two values of a numeric axis, if its end clearly beats the value before."""
    end, before = axis[:2] if axis[0].value == axis[0].best else axis[:-3:-1]
    last = number_in(end.value)
    previous = number_in(before.value)
    if len(axis) < 3 or end.value != end.best or not (before.is_clear and last and previous):
        return []
    values = [float(f"{last * (last / previous) ** steps:.2g}") for steps in (1, 2)]
    distinct = dict.fromkeys(map(round, values) if is_whole(end.key) else values)
    return [spell(value) for value in distinct if value != last]
