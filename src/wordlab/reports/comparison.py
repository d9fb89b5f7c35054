"""Runs side by side: the settings that differ, scores over seeds, and whether a gap is more than chance."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

from wordlab.errors import WordlabError, suggest
from wordlab.reports import formats
from wordlab.reports.bootstrap import Difference, paired_bootstrap
from wordlab.reports.differences import differing, shown_settings
from wordlab.reports.runs import Folder, Result, read_runs
from wordlab.reports.text import one_line, setting


class Score(NamedTuple):
    """The mean over a system's runs, and their standard deviation if there are several."""

    mean: float
    spread: float | None


@dataclass(eq=False)
class System:
    """The runs that differ in nothing but their seed.

    Attributes:
        number: Its row in the table, from 1.
        group: Systems of one group, numbered from 1, can be compared.
        settings: All its settings.
        scores: Every numeric score that all its runs have.
        baseline: The number of the system that it was tested against.
        difference: Its headline score minus that system's.
    """

    number: int
    group: int
    runs: list[Result]
    settings: dict[str, Any]
    scores: dict[str, Score]
    baseline: int | None = None
    difference: Difference | None = None

    @property
    def task(self) -> str:
        return self.runs[0].task


@dataclass
class Comparison:
    """What `compare` returns.

    Attributes:
        systems: The table's rows.
        settings: The keys that tell the rows apart: "model", and those that vary within a model.
        model_settings: The keys that differ only from one model to another, as their defaults do.
        scores: The keys of the scores to show.
        warnings: Which systems cannot be compared, and which runs did not finish.
    """

    systems: list[System]
    settings: list[str]
    model_settings: list[str]
    scores: list[str]
    warnings: list[str]

    def to_csv(self) -> str:
        return formats.as_csv(self)

    def to_markdown(self) -> str:
        return formats.as_markdown(self)

    def to_json(self) -> str:
        return formats.as_json(self)

    __str__ = __repr__ = _repr_markdown_ = to_markdown


def compare(*sources: Folder, scores: Sequence[str] = (), against: Folder | None = None) -> Comparison:
    """Compares runs, and the runs of sweeps.

    Args:
        sources: Folders of runs, or folders that hold them.
        scores: The keys of metrics.json to show. By default the main ones.
        against: A run whose system the others are tested against. By default the best one is.
    """
    runs, unfinished = read_runs([*sources, against] if against else sources)
    systems = _systems(runs)
    baseline = _system_of(against, systems) if against else None
    groups: dict[int, list[System]] = defaultdict(list)
    for system in systems:
        groups[system.group].append(system)
    warnings = list(_incomparable(groups))
    for group in groups.values():
        _test(group, baseline)
        warnings += [*_partly_comparable(group), *map(one_line, _repeats(group))]
    warnings += unfinished
    return Comparison(
        systems, *differing([system.settings for system in systems]), _chosen_scores(systems, scores), warnings
    )


def _systems(runs: list[Result]) -> list[System]:
    groups: dict[str, int] = {}
    alike: dict[tuple[int, str, str], list[Result]] = defaultdict(list)
    settings = dict(zip(runs, shown_settings(runs), strict=True))
    for run in runs:
        group = groups.setdefault(setting(run.basis), len(groups) + 1)
        alike[group, setting(dict(sorted(settings[run].items()))), run.code].append(run)
    rows = [(group, seeds) for (group, *_), same in alike.items() for seeds in _attempts(same)]
    return [
        System(number, group, seeds, settings[seeds[0]], dict(_scores(seeds)))
        for number, (group, seeds) in enumerate(sorted(rows, key=lambda row: row[0]), start=1)
    ]


def _attempts(runs: list[Result]) -> list[list[Result]]:
    """Parts runs of equal settings where a seed comes again, as it does when a command is run a second time."""
    if len({run.seed for run in runs}) == len(runs):
        return [runs]
    attempts = [runs[:1]]
    for before, run in pairwise(runs):
        if run.folder.parent != before.folder.parent or run.seed in {other.seed for other in attempts[-1]}:
            attempts.append([])
        attempts[-1].append(run)
    return attempts


def _scores(runs: list[Result]) -> Iterator[tuple[str, Score]]:
    for key in runs[0].metrics:
        values: list[Any] = [run.metrics.get(key) for run in runs]
        if all(isinstance(value, int | float) for value in values):
            mean = values[0] if len(set(values)) == 1 else fmean(values)  # a count stays a whole number
            yield key, Score(mean, stdev(values) if len(values) > 1 else None)


def _system_of(source: Folder, systems: list[System]) -> System:
    folders = {run.folder.resolve() for run in read_runs([source])[0]}
    found = [system for system in systems if any(run.folder.resolve() in folders for run in system.runs)]
    if len(found) > 1:
        raise WordlabError(f"{Path(source)} holds {len(found)} systems. Name one run to test the others against.")
    return found[0]


def _test(group: list[System], baseline: System | None) -> None:
    outcomes = {system: [run.outcomes for run in system.runs if run.outcomes] for system in group}
    tested = [system for system in group if outcomes[system] and f"test/{outcomes[system][0].score}" in system.scores]
    if len(tested) < 2:
        return
    headline = outcomes[tested[0]][0]
    if baseline is None or baseline not in tested:
        best = min if headline.mode == "min" else max
        baseline = best(tested, key=lambda system: system.scores[f"test/{headline.score}"].mean)
    differences = paired_bootstrap([outcomes[system] for system in tested], tested.index(baseline))
    for system, difference in zip(tested, differences, strict=True):
        system.baseline, system.difference = baseline.number, None if system is baseline else difference


def _incomparable(groups: dict[int, list[System]]) -> Iterator[str]:
    """For each thing that keeps two groups apart, the systems on each side of it."""
    causes: dict[str, set[int]] = defaultdict(set)
    for first, second in combinations(groups, 2):
        ours, theirs = groups[first][0].runs[0].basis, groups[second][0].runs[0].basis
        causes[next(key for key in ours | theirs if ours.get(key) != theirs.get(key))] |= {first, second}
    for cause, among in causes.items():
        sides: dict[str | None, list[System]] = defaultdict(list)
        for group_number in sorted(among):
            sides[groups[group_number][0].runs[0].basis.get(cause)] += groups[group_number]
        yield f"Not comparable (other {cause}): {' against '.join(map(_rows, sides.values()))}."


def _partly_comparable(group: list[System]) -> Iterator[str]:
    """The scores that cannot be compared within a group, although its main test score can."""
    runs = [run for system in group for run in system.runs]
    if len({run.validation for run in runs}) > 1:
        yield f"{_rows(group)} were validated on different data, so compare them by their test scores only."
    seen: dict[tuple[str, str], set[str]] = defaultdict(set)
    for outcomes in (run.outcomes for run in runs if run.outcomes):
        for score, basis in outcomes.side_basis.items():
            for cause, fingerprint in basis.items():
                seen[score, cause].add(fingerprint)
    for (score, cause), fingerprints in seen.items():
        if len(fingerprints) > 1:
            yield f"The {score} of {_rows(group)} is not comparable (other {cause}). Their other scores are."


def _rows(systems: list[System]) -> str:
    return ", ".join(f"#{system.number}" for system in systems)


def _repeats(group: list[System]) -> Iterator[str]:
    alike: dict[str, list[System]] = defaultdict(list)
    for system in group:
        alike[setting(dict(sorted(system.settings.items())))].append(system)
    for same in alike.values():
        if len(rows := [f"#{system.number} ({system.runs[0].folder})" for system in same]) > 1:
            edited = len({system.runs[0].code for system in same}) > 1
            cause = "A plugin's code differs" if edited else "They repeat a seed"
            yield f"{' and '.join(rows)} have the same settings. {cause}, so they are not averaged."


def _chosen_scores(systems: list[System], asked: Sequence[str]) -> list[str]:
    known = dict.fromkeys(key for system in systems for key in system.scores)
    asked = [asked] if isinstance(asked, str) else asked
    if unknown := [key for key in asked if key not in known]:
        raise WordlabError(f"No run has a score called '{unknown[0]}'. {suggest(unknown[0], known)}")
    if asked:
        return list(dict.fromkeys(asked))
    main = [system.runs[0].main_scores() for system in systems]
    headlines = list(dict.fromkeys(keys[0] for keys in main if keys))
    if len(headlines) == 1:  # Settings should be chosen by validation, so that score is shown wherever it fits.
        second = [key for key in next(filter(None, main))[1:2] if _varies(key, systems)]
        headlines += [*second, headlines[0].replace("test/", "valid/")]
    return [key for key in dict.fromkeys([*headlines, "train/seconds"]) if key in known]


def _varies(key: str, systems: list[System]) -> bool:
    return len({system.scores[key].mean if key in system.scores else None for system in systems}) > 1
