"""The options for reading a table of cases."""

from collections.abc import Iterable
from dataclasses import dataclass

from jtree.errors import EvidenceError


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Shared by `query_batch`, `mpe_batch`, `fit` and `jtree batch`."""

    columns: Iterable[str] | None = None  # names an array's columns, or selects among a table's
    codes: bool = False  # cells are state indices, not labels
    on_unknown: str = "raise"
    on_suspect_missing: str = "raise"
    missing: str | Iterable[str] = ()  # further markers of a missing value
    encoding: str | None = None  # files only
    separator: str | None = None  # files only
    names: Iterable[str] | None = None  # the columns of a file without a header

    def list_missing_markers(self) -> tuple[str, ...]:
        """Return `missing` as strings. It may be one marker or an iterable of them."""
        if isinstance(self.missing, str) or not isinstance(self.missing, Iterable):
            return (str(self.missing),)
        return tuple(map(str, self.missing))

    def reject_file_options(self, data: object) -> None:
        """Raise if an option that only a path takes is set. `data` is not a path."""
        if self.encoding is None and self.separator is None and self.names is None:
            return
        keyword = next(name for name in ("encoding", "separator", "names") if getattr(self, name) is not None)
        hint = " To name the columns of an array, pass columns=." if keyword == "names" else ""
        raise EvidenceError(f"{keyword}= applies only to the path of a file, got {type(data).__name__}.{hint}")
