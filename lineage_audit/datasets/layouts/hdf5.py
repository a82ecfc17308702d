"""Hands an HDF5 file to the layout that knows its groups."""

from lineage_audit.datasets.clip import Dataset
from lineage_audit.datasets.hdf5 import names_in, open_hdf5
from lineage_audit.datasets.layouts import HDF5_LAYOUTS, load
from lineage_audit.datasets.source import Source
from lineage_audit.errors import UnreadableClipError


def read(source: Source) -> Dataset:
    with open_hdf5(source.path) as file:
        for module in HDF5_LAYOUTS:
            if (part := load(module).read(source, file)) is not None:
                return part
        holds = ", ".join(names_in(file)[:5]) or "nothing"
    raise UnreadableClipError(f"not a known HDF5 layout ({', '.join(HDF5_LAYOUTS)}); it holds {holds}")
