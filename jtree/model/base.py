"""What every class of model has: variables, metadata, `compile`, `write` and a summary."""

from collections.abc import Iterable, Mapping
from copy import copy
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import IO, TYPE_CHECKING, Any, Self

from jtree.errors import ModelError
from jtree.model.labels import Label
from jtree.model.metadata import EMPTY_ENTRY, NO_METADATA, Entry, FrozenDict, Metadata, update_entry
from jtree.model.variables import Variables
from jtree.support.summary import Summary
from jtree.support.validation import get_items

if TYPE_CHECKING:
    from jtree.inference.settings import Settings


class Model[Tree]:
    """An immutable model. `Tree` is the result of `compile`."""

    _metadata = NO_METADATA  # stored pickles set it by name

    @property
    def variable_index(self) -> Variables:
        """The index and the labels of each variable."""
        raise NotImplementedError

    @property
    def variables(self) -> tuple[str, ...]:
        """The variables' names, in declared order."""
        return self.variable_index.names

    @property
    def states(self) -> Mapping[str, tuple[Label, ...]]:
        """The labels of each discrete variable."""
        return MappingProxyType(self.variable_index.states)

    @property
    def metadata(self) -> Mapping[str, Entry]:
        """For each variable its "title", "comment", "position" and other annotations, read-only. `==` ignores them."""
        return self._entries

    @property
    def annotations(self) -> Entry:
        """The same for the network as a whole."""
        return self._metadata.network

    def with_metadata(self, metadata: Mapping[str, Entry] | None = None, annotations: Entry | None = None) -> Self:
        """Set titles, comments, positions or other annotations. Other keys stay, and the value None deletes a key.

        Args:
            metadata: For some variables, the keys to change. A value is anything that JSON holds.
            annotations: The same for the network as a whole.

        Returns:
            A new network that equals this one.

        Raises:
            ModelError: A variable is unknown, or a value is invalid.

        Example:
            >>> net = jtree.read("examples/clinic.bif").with_metadata({"xray": {"title": "Chest X-ray"}})
            >>> net.metadata["xray"]["title"]
            'Chest X-ray'
        """
        entries = dict(self._metadata.variables)
        for name, changes in get_items(metadata, "metadata", "each variable to a mapping", ModelError):
            self.variable_index.require_declared(name, "There is metadata for")
            entries[name] = update_entry(entries.get(name, EMPTY_ENTRY), changes, repr(name))
        entries = {name: entry for name, entry in entries.items() if entry}
        network = copy(self)
        network._set_metadata(Metadata(entries, update_entry(self.annotations, annotations, "the network")))
        return network

    def compile(
        self,
        threads: int | None = None,
        memory_limit: int | None = None,
        *,
        work_limit: float | None = None,
        heuristic: str | None = None,
        effort: float = 1.0,
        order: Iterable[str] | None = None,
        timeout: float | None = None,
    ) -> Tree:
        """Build the object that answers queries. It is quick, since each query is planned when it is first asked.

        Args:
            threads: The maximum number of threads. The default is the CPUs that the process may use.
            memory_limit: Bytes for plans, caches and workspaces. The default is half of what the process may use.
            work_limit: The maximum multiply-adds for one case. The default is 1e12.
            heuristic: One pass of "min-fill", "weighted-min-fill", "min-weight", "min-degree" or "sweep" replaces the
                search for an elimination order.
            effort: Scales the search; 0 makes one greedy pass.
            order: An elimination order of all the variables, which replaces the search.
            timeout: The seconds that one call on the tree may take before it raises `Timeout`. The default is no limit.

        Returns:
            A `JunctionTree`, or for a network with continuous variables a `GaussianJunctionTree`.

        Raises:
            OptionError: An option is invalid.
            EvidenceError: `order` names an unknown variable, or one variable twice.

        Example:
            >>> tree = jtree.read("examples/clinic.bif").compile(threads=1)
            >>> tree.width
            2
        """
        from jtree.inference.settings import build_settings

        variables = self.variable_index
        settings = build_settings(variables, threads, memory_limit, work_limit, heuristic, effort, order, timeout)
        return self._create_tree(settings)

    def write(self, target: str | PathLike[str] | IO[bytes] | IO[str], format: str | None = None) -> None:
        """Save the network as UTF-8. A failure leaves an existing file as it was.

        Args:
            target: A path or an open file. A path that ends in ".gz" is compressed.
            format: The name of the format, such as "bif" or "json". The default follows the suffix.

        Raises:
            ModelError: The format is unknown, or cannot hold this network.
            OSError: The file cannot be written.
        """
        from jtree.formats import write

        write(self, target, format)

    def __repr__(self) -> str:
        return self._summarize().to_text()

    def _repr_html_(self) -> str | None:
        from jtree.display.notebook import render_network

        return render_network(self)

    @cached_property
    def _entries(self) -> Mapping[str, Entry]:
        return FrozenDict({name: self._metadata.variables.get(name, EMPTY_ENTRY) for name in self.variables})

    def _set_metadata(self, metadata: Metadata) -> None:
        """Only for a network that nothing else refers to yet."""
        self._metadata = metadata

    def _get_pickle_state(self) -> dict[str, Metadata] | None:
        return {"_metadata": self._metadata} if any(self._metadata) else None

    def _create_tree(self, settings: Settings) -> Tree:
        raise NotImplementedError

    def _summarize(self) -> Summary:
        raise NotImplementedError


def copy_metadata[M: Model[Any]](source: Model[Any], target: M) -> M:
    """Give the newly built `target` the annotations of `source`, and its metadata for the variables that both have."""
    if any(source._metadata):
        target._set_metadata(source._metadata.select_variables(target.variable_index.indices))
    return target


def strip_metadata[M: Model[Any]](network: M) -> M:
    stripped = copy(network)
    stripped._set_metadata(NO_METADATA)
    return stripped


def has_metadata(network: Model[Any]) -> bool:
    return bool(network.annotations) or any(network.metadata.values())


def summarize_network[Tree](network: Model[Tree]) -> Summary:
    return network._summarize()
