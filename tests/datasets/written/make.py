"""Writes the datasets in this folder with their formats' own libraries, which the tests do not install.

pip install tensorflow-cpu tensorflow-datasets importlib_resources 'minari[hdf5,arrow]' datasets av pillow
python -m tests.datasets.written.make
"""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np

from tests.datasets.making import footage, picture, write_video

HERE = Path(__file__).parent
STEPS, SIZE = 4, (32, 32)


def frames(seed):
    return footage(seed, STEPS, SIZE)


def write_hugging_face():
    import datasets

    with tempfile.TemporaryDirectory() as folder:
        videos = [str(write_video(Path(folder, f"{seed}.mp4"), frames(seed))) for seed in range(3)]
        cells = [{"bytes": Path(video).read_bytes(), "path": Path(video).name} for video in videos]
    features = datasets.Features(
        video=datasets.Video(decode=False),
        thumbnail=datasets.Image(decode=False),
        label=datasets.ClassLabel(names=["pour", "stir"]),
    )
    thumbnails = [{"bytes": picture(frames(seed)[0]), "path": None} for seed in range(3)]
    rows = {"video": cells, "thumbnail": thumbnails, "label": [0, 1, 0]}
    datasets.Dataset.from_dict(rows, features).to_parquet(HERE / "hugging-face.parquet", batch_size=2)


def write_rlds():
    import tensorflow_datasets as tfds

    kinds = tfds.features
    observation = {
        "image": kinds.Image(shape=(*SIZE, 3), encoding_format="png"),
        "depth": kinds.Image(shape=(*SIZE, 1), dtype=np.float32),
        "packed": kinds.Tensor(shape=(*SIZE, 3), dtype=np.uint8, encoding="zlib"),
        "plain": kinds.Tensor(shape=SIZE, dtype=np.uint8),
        "state": kinds.Tensor(shape=(2,), dtype=np.float64),
    }
    step = {
        "observation": observation,
        "action": {"move": kinds.Tensor(shape=(2,), dtype=np.float32), "grip": kinds.Scalar(np.int64)},
        "language_instruction": kinds.Text(),
    }

    def episode(seed):
        return {
            "steps": [
                {
                    "observation": {
                        "image": frame,
                        "depth": frame[..., :1] / np.float32(255),
                        "packed": frame,
                        "plain": frame[..., 0],
                        "state": np.array([seed, time], np.float64),
                    },
                    "action": {"move": np.array([0.5, time], np.float32), "grip": -300 * seed},
                    "language_instruction": f"task {seed}",
                }
                for time, frame in enumerate(frames(seed))
            ]
        }

    class Arm(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = kinds.FeaturesDict({"steps": kinds.Dataset(step)})
            return tfds.core.DatasetInfo(builder=self, features=features, disable_shuffling=True)

        def _split_generators(self, _):
            return {"train": self._generate_examples([0, 1, 2, 3]), "val": self._generate_examples([4, 5])}

        def _generate_examples(self, seeds):
            return ((seed, episode(seed)) for seed in seeds)

    settings = tfds.download.DownloadConfig(num_shards=2, try_download_gcs=False)
    Arm(data_dir=HERE / "rlds").download_and_prepare(download_config=settings)
    shutil.rmtree(HERE / "rlds/downloads", ignore_errors=True)


def write_minari():
    os.environ["MINARI_DATASETS_PATH"] = str(HERE / "minari")
    import minari
    from gymnasium.spaces import Box, Dict, Discrete
    from minari.data_collector import EpisodeBuffer

    space = Dict({"pixels": Box(0, 255, (*SIZE, 3), np.uint8), "place": Box(0, 9, (2,), np.float32)})
    ends = dict.fromkeys(["rewards", "terminations", "truncations"], np.zeros(STEPS - 1))
    episodes = [
        EpisodeBuffer(
            observations={"pixels": frames(seed), "place": np.full((STEPS, 2), seed, np.float32)},
            actions=np.arange(STEPS - 1),
            **ends,
        )
        for seed in range(2)
    ]
    for storage, jpeg in [("hdf5", True), ("arrow", True), ("parquet", False)]:
        spaces = {"observation_space": space, "action_space": Discrete(STEPS)}
        minari.create_dataset_from_buffers(
            f"{storage}-v0", episodes, data_format=storage, jpeg_encoding=jpeg, **spaces
        )


if __name__ == "__main__":
    for folder in ("rlds", "minari"):
        shutil.rmtree(HERE / folder, ignore_errors=True)
    write_hugging_face()
    write_minari()
    write_rlds()
