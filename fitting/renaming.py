"""The ways in which another table may name the same column, or a column that only seems so."""

import re
import string
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from random import Random

from fairsql.discovery.names import vocabulary as lexicon
from fairsql.discovery.names.name_similarity import compare_names
from fairsql.discovery.names.words import tokens


def _alternatives(*lists: Mapping[str, str]) -> dict[str, list[str]]:
    entries = defaultdict(list)
    for number, forms in enumerate(lists):
        for form, first in forms.items():
            entries[number, first].append(form)
    return {f: [o for o in each if o != f] for each in entries.values() for f in each if each[1:]}


_SYNONYMS = _alternatives(lexicon.ABBREVIATIONS, lexicon.SYNONYMS)
_KINDRED = _alternatives(lexicon.KINDRED)
_FOREIGN = _alternatives(lexicon.TRANSLATIONS)
_CONTRASTS = {word: sorted(each - {word}) for each in lexicon.CONTRASTS for word in each}


@dataclass
class Renamer:
    """Each public method gives the words of a new name for the same thing, but for the last two.

    Attributes:
        strangers: Real names from other databases, which stand for words that no list has.
        german: Each name of this table in German, where that is known.
        unique: The columns whose values do not repeat.
    """

    random: Random
    table: str
    strangers: Sequence[str]
    german: Mapping[str, str]
    unique: Collection[str]

    def same(self, name):
        return list(tokens(name))

    def without_vowels(self, name):
        kept = self.random.random() < 0.6
        return [w[:kept] + re.sub("[aeiou]", "", w[kept:]) or w for w in tokens(name)]

    def clipped(self, name):
        return [w if w.isdigit() else w[: self.random.choice([3, 3, 4, 5])] for w in tokens(name)]

    def squeezed(self, name):
        sizes = [self.random.randint(-(-len(w) // 4), -(-len(w) // 2)) for w in tokens(name)]
        parts = [w if w.isdigit() else w[:n] for w, n in zip(tokens(name), sizes, strict=True)]
        return self.random.choice([parts, ["".join(parts)]])

    def glued(self, name):
        """As a statistics package's short names are made: parts of words, run together."""
        parts = self.random.choice([self.same, self.same, self.longer, self.reworded])(name)
        sizes = [
            self.random.choice([1, 3, 4, 20][at == len(parts) - 1 :]) for at in range(len(parts))
        ]
        return ["".join(w if w.isdigit() else w[:n] for w, n in zip(parts, sizes, strict=True))]

    def initials(self, name):
        return ["".join(w if w.isdigit() else w[0] for w in tokens(name))]

    def misspelled(self, name):
        text = "_".join(tokens(name))
        at = self.random.randrange(len(text))
        return [text[:at] + text[at + 1 :] if len(text) > 5 else text]

    def translated(self, name):
        if name in self.german:
            return [self.german[name]]
        return [self.random.choice(_FOREIGN.get(w) or [self._word()]) for w in tokens(name)]

    def opaque(self, name):
        letters = self.random.choice([string.ascii_lowercase, "abcdef0123456789"])
        return ["".join(self.random.choices(letters, k=self.random.randint(5, 8)))]

    def numbered(self, name):
        return ["v", str(self.random.randrange(300))]

    def unrelated(self, name):
        return list(tokens(self.random.choice(self.strangers)))

    def synonym(self, name):
        return self._replaced(name, _SYNONYMS)

    def kindred(self, name):
        return self._replaced(name, _KINDRED)

    def reordered(self, name):
        return [*tokens(name)[-1:], *tokens(name)[:-1]]

    def padded(self, name):
        word = self.random.choice(["name", "label", "value", "text", "years", "patient", "person"])
        return [word, *tokens(name)] if word in lexicon.SUBJECTS else [*tokens(name), word]

    def marked(self, name):
        *rest, last = tokens(name)
        marks = ["id", "no", "code", "key", "num"]
        if last in lexicon.IDENTIFYING and rest:
            return [*rest, self.random.choice(["", *marks])]
        others = marks if name in self.unique else ["type", "flag", "amount", "desc"]
        return [*rest, last, self.random.choice(others)]

    def with_table(self, name):
        own = [word for word in tokens(name) if word not in self.table.lower()]
        return own if 0 < len(own) < len(tokens(name)) else [self.table, *tokens(name)]

    def longer(self, name):
        return self.random.choice([[self._word(), *tokens(name)], [*tokens(name), self._word()]])

    def shorter(self, name):
        return list(tokens(name)[1:] or tokens(name))

    def reworded(self, name):
        parts = list(tokens(name))
        parts[self.random.randrange(len(parts))] = self._word()
        return parts

    def decoy(self, name):
        """The name of another thing whose values look the same."""
        parts = list(tokens(name))
        if (sibling := self._replaced(name, _CONTRASTS)) != parts:
            return sibling
        if parts[-1].isdigit():
            return [*parts[:-1], str(int(parts[-1]) + 1)]
        word = self.random.choice([*sorted(lexicon.OTHERS | lexicon.DERIVING), "2", "2", "3"])
        return [*parts, word] if word.isdigit() else [word, *parts]

    def false_friend(self, name, is_unique):
        """A near name for a column that holds something else."""
        marks = [] if is_unique else ["id", "code", "num"]
        word = self.random.choice([*marks, "group", "type", "count", "status"])
        ways = self.longer, self.longer, self.shorter, self.reworded, self.kindred, self.misspelled
        ways += self.initials, lambda name: [*tokens(name), word]
        parts = self.random.choice(ways)(name)
        is_true = compare_names("_".join(parts), name).relation.is_equivalent
        return self.unrelated(name) if is_true else parts

    def _word(self):
        return tokens(self.random.choice(self.strangers))[0]

    def _replaced(self, name, alternatives):
        parts = list(tokens(name))
        if places := [at for at, word in enumerate(parts) if word in alternatives]:
            at = self.random.choice(places)
            parts[at] = self.random.choice(alternatives[parts[at]])
        return parts


_INFORMAL = {
    "same": 5, "synonym": 9, "kindred": 3, "reordered": 1, "padded": 2, "marked": 3,
    "with_table": 2.5, "longer": 1.5, "shorter": 1, "reworded": 1, "unrelated": 1, "clipped": 1.5,
    "without_vowels": 0.7, "initials": 0.4,
}  # fmt: skip
_INDEPENDENT = {
    "same": 7, "glued": 3, "unrelated": 2, "synonym": 2, "clipped": 1, "reworded": 1,
    "longer": 1, "shorter": 0.5, "kindred": 0.5, "misspelled": 0.3,
}  # fmt: skip
_SHORT_FORMS = {"squeezed": 2, "initials": 2, "without_vowels": 2, "same": 2, "misspelled": 0.2}
# A table is renamed in one style, which is a mix of ways: (how common it is, how common each is).
STYLES = {
    "informally": (8, _INFORMAL),
    "a few informally": (3, _INFORMAL | {"same": 60}),
    "by another author": (4, _INDEPENDENT),
    "not at all": (1, {"same": 1}),
    "without vowels": (1, {"without_vowels": 1}),
    "clipped": (1, {"clipped": 1}),
    "squeezed": (1, {"squeezed": 1}),
    "shortened in several ways": (1.5, _SHORT_FORMS),
    "translated": (2, {"translated": 1}),
    "opaque": (1.2, {"opaque": 1}),
    "numbered": (0.4, {"numbered": 1}),
    "unrelated": (0.6, {"unrelated": 3, "reworded": 1}),
}
