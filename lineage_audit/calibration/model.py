"""A calibration: for each detector, how far chance alone makes a match stand out."""

import json
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path

from lineage_audit.calibration.development import Development
from lineage_audit.errors import AuditError
from lineage_audit.files import write_text

SCHEMA = 1


@dataclass(frozen=True)
class Calibration:
    scales: dict[str, float]
    """By detector: the scale of the law in `tail`."""
    basis: str
    """What it was fitted on, as a phrase for the report."""
    development: Development | None = None
    """With it, the scales are fixed and its clips set the thresholds. Without, they adapt to each scan."""

    @staticmethod
    def shipped() -> "Calibration":
        return Calibration.load(str(files(__package__) / "shipped.json"))

    @staticmethod
    def load(path: str | Path) -> "Calibration":
        try:
            data = json.loads(Path(path).read_bytes())
            if data["schema"] != SCHEMA:
                raise AuditError(f"{path}: calibration schema {data['schema']} needs a newer lineage-audit")
            scales = {str(name): float(scale) for name, scale in data["scales"].items()}
            if not all(0 < scale < 100 for scale in scales.values()):
                raise ValueError("a scale is out of range")
            development = Development.from_json(data["development"]) if "development" in data else None
            return Calibration(scales, str(data["basis"]), development)
        except OSError as error:
            raise AuditError(f"{path}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise AuditError(f"{path}: not a calibration file ({type(error).__name__}: {error})") from error

    def save(self, path: str | Path) -> None:
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        write_text(Path(path), json.dumps({"schema": SCHEMA, **fields}, indent=1) + "\n")
