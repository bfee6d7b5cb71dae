"""What a sweep found, in sentences: which axes matter, which setting won, and what to try next."""

import shlex
from collections.abc import Iterator, Sequence

from thetalab.base.errors import listed
from thetalab.base.findings import Finding
from thetalab.config.grammar import parse, spell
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
    return [
        *_importances(space, settings),
        *_effects(settings, effects),
        *_winner(settings, effects, scores),
        *_failures(settings, failures),
        *_beyond_the_edge(space, settings[0], effects),
    ]


def _name(key: str) -> str:
    """Return the course's name for a key, if it has one."""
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
    for place, (key, axis) in enumerate(effects.items()):
        effect = largest(axis)
        tied = [each.value for each in axis if each.behind.low <= 0]
        tie = f"no clear difference among {listed(tied)}"
        if effect.is_clear:
            verb = "may matter" if effect.lacks_luck else "matters"
            most = " most" if place == 0 and len(effects) > 1 else ""
            rest = f" There is {tie}." if len(tied) > 1 else ""
            yield _claim("effect", f"{_name(key)} {verb}{most}:", effect, metric, rest)
        elif len(tied) > 1:
            widest = show_difference(metric, *effect.behind)
            message = f"{_name(key)} makes {tie}. The largest difference is {widest}."
            yield Finding("no_effect", message, key=key)

    crossed = {frozenset([i.key, i.effect.key]): i for i in interactions(settings, effects)}
    for key, value, effect in crossed.values():
        verb = "may depend" if effect.lacks_luck else "depends"
        start = f"The best value of {effect.key} {verb} on {key}: where that is {value},"
        yield _claim("interaction", start, effect, metric)


def _claim(kind: str, start: str, effect: Effect, metric: Metric, rest: str = "") -> Finding:
    """Finish a sentence with the size of an effect. If that may be luck, say how to find out."""
    difference = show_difference(metric, *effect.behind)
    message = f"{start} {effect.best} beats {effect.value} by {difference}.{rest}"
    if effect.lacks_luck:
        message += " This may be the luck of one seed: check it with train.seed=0,1,2."
    return Finding(kind, message, "caveat" if effect.lacks_luck else "note", key=effect.key)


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
    """Count the failed trials, and warn if the winner is ranked without some of its own."""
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
    given = map(parse, (*point.overrides, *space.fixed))
    # The verdict goes to MLflow, and the user's own keys may hold secrets.
    overrides = {each.key: each.text for each in given if each.key not in point.config.own}
    overrides |= {key: f"{key}={','.join(axis)}" for key, axis in space.repeats.items()}
    command = shlex.join(["thetalab", "sweep", *(overrides | widened).values()])
    keys = " and the last ".join(widened)
    message = f"The score is still improving at the last {keys} that was tried."
    yield Finding("further", f"{message} To look further: {command}")


def _further(axis: list[Effect]) -> list[str]:
    """Return the next two values of a numeric axis, if its end clearly beats the value before."""
    end, before, *_ = axis if axis[0].value == axis[0].best else reversed(axis)
    last = number_in(end.value)
    previous = number_in(before.value)
    if len(axis) < 3 or end.value != end.best or not (before.is_clear and last and previous):
        return []
    values = [float(f"{last * (last / previous) ** steps:.2g}") for steps in (1, 2)]
    distinct = dict.fromkeys(map(round, values) if is_whole(end.key) else values)
    return [spell(value) for value in distinct if value != last]
