"""Short names for the kernels of one list: what they share is cut, and what tells them apart is kept."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import repeat

from viewer.model.kernels.configurations import parse_settings
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name, short_name, split_label

_SIGNS_AS_SPACES = "".join(each if each.isalnum() or each in "_-#*&" else " " for each in map(chr, range(128)))
_PLAIN_WORD = re.compile(r"[^_]+")
_HUMP = re.compile(r"[A-Z]?[^A-Z]+|[A-Z]")
_LONG = 60  # a plain name beyond this is cut where others start as it does
_SHARED_START = 24
_MOST_WORDS, _LONGEST_WORD, _LONGEST_READ = 4, 40, 4000
# Words of the language and its plumbing, which say nothing of what a kernel does.
_DULL = frozenset(
    {"void", "const", "unsigned", "operator", "lambda", "detail", "std", "long", "true"}
    | {"false", "float", "double", "bool", "char", "short", "array", "native", "internal", "unnamed"}
)


def file_labels(paths: Iterable[str | None]) -> dict[str | None, str]:
    """A file's name alone, unless another has it too."""
    names = {each: (each or "").rpartition("/")[2] for each in paths}
    uses = Counter(names.values())
    return {path: name if uses[name] == 1 else path or "" for path, name in names.items()}


def files_of_twins(kernels: Iterable[Kernel]) -> dict[tuple[str, str | None], str]:
    """Where several files define a kernel of one name: the label of each file, by the kernel's name and path."""
    places = {(each.name, each.source_path) for each in kernels if each.source_path}
    uses, labels = Counter(name for name, _ in places), file_labels(path for _, path in places)
    return {(name, path): labels[path] for name, path in places if uses[name] > 1}


def distinct_names(names: Iterable[str]) -> dict[str, str]:
    """A label for each name. Two different names never get the same one."""
    labels = {name: short_name(name) for name in dict.fromkeys(names)}
    alike: dict[tuple[bool, str], list[str]] = {}
    configured: dict[str, list[str]] = {}
    for name, label in labels.items():
        if name.endswith("]") and (parts := split_label(name))[1]:
            configured.setdefault(parts[0], []).append(name)
            continue
        is_long_and_plain = len(label) > _LONG and "<" not in label
        alike.setdefault((is_long_and_plain, label[:_SHARED_START] if is_long_and_plain else label), []).append(name)
    for (is_long_and_plain, _), group in alike.items():
        if len(group) > 1:
            labels.update(zip(group, (_plain_labels if is_long_and_plain else _cpp_labels)(group), strict=True))
    for own, group in configured.items():
        labels.update(zip(group, _configuration_labels(own, group), strict=True))
    return _numbered(labels)


def _configuration_labels(kernel: str, names: Sequence[str]) -> list[str]:
    """Only the settings that differ, each by the last word of its name where that tells it from the others."""
    settings = [parse_settings(split_label(name)[1]) for name in names]
    keys = list(dict.fromkeys(key for each in settings for key in each))
    telling = [key for key in keys if len({each.get(key) for each in settings}) > 1] or keys
    ends = {key: key.rpartition("_")[2] if key.startswith(("BLOCK", "num_")) else key for key in telling}
    counts = Counter(ends.values())
    words = {key: end if counts[end] == 1 and end.lower() != "size" else key for key, end in ends.items()}
    return [
        short_name(f"{kernel} [{' '.join(f'{words[key]}={own[key]}' for key in telling if key in own)}]")
        for own in settings
    ]


def labels_among(few: Collection[str], names: Iterable[str]) -> dict[str, str]:
    """The labels that a few of the names have in their list, without the work of labelling all of it."""
    starts = {_start_of(name) for name in few}
    return distinct_names((*few, *(name for name in names for start in starts if start in name)))


def _start_of(name: str) -> str:
    """What every name holds that could get the same label."""
    own = bare_name(name)
    return f"{own}<" if f"{own}<" in short_name(name) else own[:_SHARED_START]


def briefer_labels(labels: Iterable[str]) -> dict[str, str]:
    """For a narrow column: labels that still hold all their template arguments, with only those that differ."""
    instances: dict[str, list[str]] = {}
    briefer = {}
    for label in labels:
        if split_label(label)[1] and len(label) > _SHARED_START + 8:  # a configuration keeps its values
            briefer[label] = re.sub(r"\w+=", "", label)
        if label.endswith(">") and "…" not in label:
            instances.setdefault(label.partition("<")[0], []).append(label)
    for head, group in instances.items():
        if len(group) > 1:
            words = [_cpp_words(label[len(head) :]) for label in group]
            for label, own, places in zip(group, words, _forks(words), strict=True):
                briefer[label] = f"{head}<…{''.join(f'{own[place]}…' for place in places)}>"
    return briefer


def _cpp_labels(names: Sequence[str]) -> list[str]:
    """Instances of one template, or overloads."""
    own, label = bare_name(names[0])[:_LONG], short_name(names[0])
    opener, closer = "<>" if label.endswith("<…>") else "()"
    head = own if opener == "<" else label
    texts = [name[:_LONGEST_READ].replace("(anonymous namespace)", "") for name in names]
    end = _shared_end(texts)  # often most of a name, and split into words only once
    end_words = _cpp_words(end)
    words = [_cpp_words(text.removesuffix(end)) + end_words[:1] for text in texts]
    unshared = set(words[0]).union(*words[1:]) - set(words[0]).intersection(*words[1:]) - set(end_words)
    telling = {word for word in unshared if len(word) > 3 and word not in _DULL and not word[0].isdigit()}
    kept = (_with_a_telling_word(own, places, telling) for own, places in zip(words, _forks(words), strict=True))
    return [f"{head}{opener}{'…'.join(('', *each, ''))}{closer}" for each in kept]


def _shared_end(texts: Sequence[str]) -> str:
    """From a comma on, so that no word is cut."""
    first = texts[0]
    start = bisect_left(range(len(first)), True, key=lambda at: all(map(str.endswith, texts, repeat(first[at:]))))
    return "".join(first[start:].partition(",")[1:])


def _cpp_words(text: str) -> list[str]:
    return text.translate(_SIGNS_AS_SPACES).replace("*", " * ").replace("&", " & ").split()


def _with_a_telling_word(words: Sequence[str], places: list[int], telling: set[str]) -> list[str]:
    """A 4 where others have an 8 tells a kernel apart, but not what it does."""
    places = places[-_MOST_WORDS:]
    if telling and not any(words[place] in telling for place in places):
        places += next(([place] for place, word in enumerate(words) if word in telling), [])
    return [words[place][:_LONGEST_WORD] for place in sorted(places)]


def _plain_labels(names: Sequence[str]) -> list[str]:
    """Generated names, whose parts are joined by underscores."""
    words = [_plain_words(name[:_LONGEST_READ]) for name in names]
    labels = []
    for name, own, places in zip(names, words, _forks(words), strict=True):
        end = name.find("_", _SHARED_START, _LONG)
        label = name[: end if end > 0 else _SHARED_START]
        label += "".join(f"…{own[place][-_LONGEST_WORD:]}" for place in places[-_MOST_WORDS:])
        labels.append(label if places and places[-1] == len(own) - 1 else f"{label}…")
    return labels


def _plain_words(name: str) -> list[str]:
    """A part too long to show is split at its capitals, or the place where it differs could be cut."""
    parts = _PLAIN_WORD.findall(name)
    if max(map(len, parts), default=0) <= _LONGEST_WORD:
        return parts
    return [word for part in parts for word in (_HUMP.findall(part) if len(part) > _LONGEST_WORD else [part])]


def _forks(words: Sequence[list[str]]) -> list[list[int]]:
    """For each list, the places at which it parts from lists that were the same up to there."""
    forks: list[list[int]] = [[] for _ in words]
    waiting = [(list(range(len(words))), 0)]
    while waiting:
        members, start = waiting.pop()
        # What the first and the last in order share, all share.
        lists = [words[each] for each in members]
        first, last = min(lists), max(lists)
        if first == last:
            continue
        place = next((at for at in range(start, len(first)) if first[at] != last[at]), len(first))
        branches: dict[str, list[int]] = {}
        for each in members:
            if place < len(words[each]):
                forks[each].append(place)
                branches.setdefault(words[each][place], []).append(each)
        waiting += [(branch, place + 1) for branch in branches.values() if len(branch) > 1]
    return forks


def _numbered(labels: dict[str, str]) -> dict[str, str]:
    """The last resort, for names that differ only in what was cut."""
    counts = Counter(labels.values())
    numbers: Counter[str] = Counter()
    for name in sorted(name for name, label in labels.items() if counts[label] > 1):
        label = labels[name]
        while labels[name] in counts:
            numbers[label] += 1
            labels[name] = f"{label} [{numbers[label]}]"
    return labels
