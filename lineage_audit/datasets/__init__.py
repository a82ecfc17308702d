"""Each on-disk layout becomes clips, and a clip becomes frames. The only code that decodes."""

from lineage_audit.datasets.clip import Clip, Dataset, Frame, View
from lineage_audit.datasets.keep import write_keep_list
from lineage_audit.datasets.opening import DatasetSource, declared_splits, open_dataset
from lineage_audit.datasets.options import DEFAULT_OPTIONS, ReadOptions

__all__ = [
    "DEFAULT_OPTIONS",
    "Clip",
    "Dataset",
    "DatasetSource",
    "Frame",
    "ReadOptions",
    "View",
    "declared_splits",
    "open_dataset",
    "write_keep_list",
]
