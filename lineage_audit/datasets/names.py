"""What file names and first bytes say about a file."""

import re


def _suffixes(words: str) -> frozenset[str]:
    return frozenset(f".{word}" for word in words.split())


VIDEO_SUFFIXES = _suffixes(
    "mp4 m4v mov qt 3gp 3g2 f4v mkv webm avi divx gif apng ts mts m2ts mpg mpeg m2v vob flv wmv asf ogv "
    "ivf obu y4m h264 264 h265 265 hevc mxf nut dv rm rmvb mjpeg mjpg"
)
IMAGE_SUFFIXES = _suffixes("jpg jpeg png bmp webp tif tiff ppm pgm exr")
# Captions, tables, documents, settings, code and checksums: what lies beside clips.
SIDECAR_SUFFIXES = _suffixes(
    "txt text json jsonl ndjson csv tsv list lst cls cls2 id idx index srt vtt ass ssa sub sbv lrc ttml "
    "description info md rst html htm css js pdf tex bib cff xlsx xls ods log yaml yml xml toml ini cfg conf "
    "pbtxt urdf py pyc ipynb sh bat lock md5 sha1 sha256 sha512 sfv lineage"
)
SOUND_SUFFIXES = _suffixes("wav mp3 flac aac ac3 aif aiff amr opus oga ogg m4a m4b mka weba wma mid")
HARMLESS_SUFFIXES = SIDECAR_SUFFIXES | SOUND_SUFFIXES | IMAGE_SUFFIXES | _suffixes("ico svg")
LIST_SUFFIXES = _suffixes("txt csv tsv json jsonl list lst")
ARCHIVE_SUFFIXES = _suffixes("zip rar 7z gz tgz bz2 xz zst")
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini", "__MACOSX", "@eaDir", ".gitattributes", ".gitignore"}
SPLIT_WORDS = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validate", "validation", "dev"], "val"),
    **dict.fromkeys(["test", "testing", "eval", "evaluation"], "test"),
}
"""The plain names of the three roles."""
ROLE_WORDS = {
    **dict.fromkeys(["trainval", "pretrain", "pretraining", "finetune", "finetuning"], "train"),
    **dict.fromkeys(["holdout", "heldout", "ood", "unseen"], "test"),
}
"""Words that give a split its role where no plain name does."""
VIDEO_SIGNATURE = re.compile(
    rb"....ftyp(?!M4A|M4B|hei|mif1|avif)|....(moov|mdat)|\0\0\0\x08wide|\x1aE\xdf\xa3|RIFF....AVI |GIF8[79]a"
    rb"|FLV\x01|DKIF|YUV4MPEG2|\0\0\x01[\xba\xb3]|\0\0\0\x01[\x09\x27\x40\x46\x67]|0&\xb2u"
    rb"|\x89PNG.{33}acTL|OggS.{24}\x80theora|(....)?G[\0-\x1f\x40].{186}(....)?G.{187}(....)?G",
    re.DOTALL,
)
PICTURE_SIGNATURE = re.compile(rb"\xff\xd8\xff|\x89PNG|RIFF....WEBP", re.DOTALL)
CONTROL_BYTE = re.compile(rb"[\0-\x08\x0e-\x1a\x1c-\x1f]")
NUMBER = re.compile(r"([0-9]{1,30})")


def suffix_of(name: str) -> str:
    """In lower case, or "" if there is none."""
    stem, dot, suffix = name.rpartition(".")
    return dot + suffix.lower() if stem and "/" not in suffix else ""


def is_litter(name: str) -> bool:
    return name.startswith("._") or name in LITTER


def natural_key(name: str) -> list[str | int]:
    """Sorts 2 before 10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(NUMBER.split(name))]


def label_of(clip_id: str) -> str | None:
    """The class folder that a clip lies in."""
    folder = clip_id.rpartition("/")[0].rpartition("/")[2]
    return folder if folder and folder.lower() not in SPLIT_WORDS else None


def canonical_split(name: str) -> str:
    return SPLIT_WORDS.get(name.lower(), name)


def split_in(name: str) -> tuple[str, str] | None:
    """The role that a name such as `train_256` or `testlist01.txt` speaks of, and its other words."""
    name = re.sub(r"(?<=[a-z])(?=[A-Z]|list|set\b)", " ", name).lower()
    name = re.sub(
        r"\b(hold|held|train)(?:ing)?[\W_]?(out|val)(?:idation)?(?![a-z])", r"\1\2", name.replace("_", " ")
    )
    words = re.findall(r"[a-z]+", name)
    roles = {SPLIT_WORDS[word] for word in words if word in SPLIT_WORDS}
    roles = roles or {ROLE_WORDS[word] for word in words if word in ROLE_WORDS}
    others = [word for word in words if word not in SPLIT_WORDS and word != "split"]
    return (roles.pop(), " ".join(others)) if len(roles) == 1 else None


def role_of(name: str) -> str | None:
    """Whether a split is a kind of `train`, `val` or `test`. None if its name does not say."""
    named = split_in(name)
    return named[0] if named else None


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
