"""What a stage's result was made from, so that the next stage can refuse one that is stale."""

from dataclasses import dataclass

from thetalab.base.digests import digest
from thetalab.base.errors import InputError
from thetalab.config.grammar import spell
from thetalab.config.schema import Flat

REPRO = "Run `dvc repro`, which brings every stage up to date."


@dataclass(frozen=True)
class Lineage:
    """The values of the keys that made a result, and the digest of the data that it came from."""

    keys: Flat
    data: str = ""

    def require(self, now: "Lineage", result: str) -> None:
        """Refuse the named result, unless it was made from the keys and data that there are now."""
        for key in self.keys | now.keys:
            before = self.keys.get(key)
            after = now.keys.get(key)
            if digest(before) != digest(after):  # which takes a list and a tuple as equal
                raise InputError(
                    f"{result} was made with {key}={spell(before)}, "
                    f"but that key is now {spell(after)}. {REPRO}"
                )
        if self.data != now.data:
            raise InputError(f"{result} was made from other data than is prepared now. {REPRO}")
