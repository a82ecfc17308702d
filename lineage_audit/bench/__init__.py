"""Calibrates on splits whose lineage is known, and scores detectors against them.

benchmark = bench("demo")
print(benchmark.methods["motion"].by_kind["tilted"].value)
"""

from lineage_audit.bench.calibrating import Calibrated, calibrate
from lineage_audit.bench.methods import Claim
from lineage_audit.bench.results import Benchmark
from lineage_audit.bench.run import bench

__all__ = ["Benchmark", "Calibrated", "Claim", "bench", "calibrate"]
