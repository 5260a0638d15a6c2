"""TensorFlow Lattice's premade ensembles on one thread. tfl.jsonl records their results.

The weights are those with the least loss on a fifth of the training rows, which is held out.
"""

from __future__ import annotations

import math
import re
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf
import tensorflow_lattice as tfl
from data_sets import DataSet

from .encoded import SEED, Encoded, Rows

# TensorFlow Lattice finds missing values by comparing with a sentinel, so NaN cannot be one.
MISSING_NUMBER = -1e9
MISSING_CATEGORY = -1
LEAST_STEPS = 50  # A round is one epoch, or this many steps if the epoch is shorter.
PREFITTING_ROUNDS = 5
MAX_ROUNDS = 100
PATIENCE = 6


@dataclass(frozen=True)
class Settings:
    method: str
    lattices: int
    rank: int
    lattice_size: int
    knots: int
    linear_combination: bool
    batch: int
    learning_rate: float


def layer_name(column: str) -> str:
    """Layers are named after features, and TensorFlow allows few characters in their names."""
    return re.sub(r"[^A-Za-z0-9_.-]", lambda match: f"_{ord(match[0]):x}_", column)


def feature_configs(data: Encoded, settings: Settings) -> list[Any]:
    configs = []
    for index, (name, column) in enumerate(zip(data.features, data.train.x.T, strict=True)):
        known = column[~np.isnan(column)]
        options: dict[str, Any]
        if index in data.categorical:
            options = {"num_buckets": len(np.unique(known)) + 1, "default_value": MISSING_CATEGORY}
        else:
            knots = tfl.premade_lib.compute_keypoints(known.astype(np.float32), settings.knots)
            options = {
                "monotonicity": ("decreasing", "none", "increasing")[data.directions[index] + 1],
                "pwl_calibration_input_keypoints": knots.tolist(),
                "default_value": MISSING_NUMBER if len(known) < len(column) else None,
            }
        configs.append(
            tfl.configs.FeatureConfig(
                layer_name(name), lattice_size=settings.lattice_size, **options
            )
        )
    return configs


def inputs(configs: list[Any], rows: Rows) -> list[Any]:
    """One array of a single column for each feature."""
    return [
        np.nan_to_num(column, nan=config.default_value or np.nan).astype(
            np.int32 if config.num_buckets else np.float32
        )[:, None]
        for config, column in zip(configs, rows.x.T, strict=True)
    ]


class Fitter:
    """Runs Keras's `fit` on batches in memory, with a whole round in each call into the graph."""

    def __init__(self, columns: list[Any], y: Any, is_binary: bool, settings: Settings) -> None:
        held, kept = np.split(np.random.default_rng(SEED).permutation(len(y)), [len(y) // 5])
        labels = y.astype(np.float32)[:, None]
        self.settings, self.is_binary = settings, is_binary
        self.steps = max(LEAST_STEPS, math.ceil(len(kept) / settings.batch))
        self.validation, fitted = (
            (tuple(tf.constant(column[part]) for column in columns), tf.constant(labels[part]))
            for part in (held, kept)
        )
        order = tf.data.Dataset.range(len(kept)).shuffle(len(kept), SEED).repeat()
        batches = order.batch(settings.batch, drop_remainder=True).map(
            lambda batch: tf.nest.map_structure(lambda column: tf.gather(column, batch), fitted)
        )
        options = tf.data.Options()
        options.threading.private_threadpool_size = 1
        self.batches = batches.with_options(options)

    def compile(self, config: Any, jit: bool) -> Any:
        model = tfl.premade.CalibratedLatticeEnsemble(config)
        model.compile(
            tf.keras.optimizers.legacy.Adam(self.settings.learning_rate),
            tf.keras.losses.BinaryCrossentropy(from_logits=True) if self.is_binary else "mse",
            steps_per_execution=self.steps,
            jit_compile=jit,
        )
        return model

    def choose_crystals(self, config: Any) -> None:
        pairs = tfl.premade_lib.construct_prefitting_model_config(config)
        model = self.compile(pairs, jit=False)
        model.fit(self.batches, steps_per_epoch=self.steps, epochs=PREFITTING_ROUNDS, verbose=0)
        tfl.premade_lib.set_crystals_lattice_ensemble(config, pairs, model)

    def fit(self, config: Any) -> Any:
        model, callbacks = self.compile(config, jit=True), tf.keras.callbacks
        stop = callbacks.EarlyStopping(patience=PATIENCE, restore_best_weights=True)
        slow_down = callbacks.ReduceLROnPlateau(factor=0.3, patience=PATIENCE // 2, min_delta=0)
        model.fit(
            self.batches,
            steps_per_epoch=self.steps,
            epochs=MAX_ROUNDS,
            validation_data=tf.data.Dataset.from_tensors(self.validation),
            callbacks=[stop, slow_down],
            verbose=0,
        )
        model.set_weights(stop.best_weights)  # Keras restores them only if it stopped early.
        return model


def measure(data_set: DataSet, settings: Settings) -> tuple[float, float]:
    """The test loss, and the CPU seconds of building the graphs and training."""
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    tf.keras.utils.set_random_seed(SEED)
    data = Encoded.read(data_set, shuffle=False)
    y = data.train.y
    centre, scale = (0.0, 1.0) if data.is_binary else (y.mean(), y.std())

    start = time.process_time()
    configs = feature_configs(data, settings)
    fitter = Fitter(inputs(configs, data.train), (y - centre) / scale, data.is_binary, settings)
    config = tfl.configs.CalibratedLatticeEnsembleConfig(
        feature_configs=configs,
        lattices=settings.method,
        num_lattices=settings.lattices,
        lattice_rank=settings.rank,
        use_linear_combination=settings.linear_combination,
        use_bias=settings.linear_combination,
        output_initialization=[-2.0, 2.0],
        random_seed=SEED,
    )
    if settings.method == "crystals":
        fitter.choose_crystals(config)
    model = fitter.fit(config)
    seconds = time.process_time() - start

    raw = model(inputs(configs, data.test)).numpy().ravel().astype(float)
    return data.loss(data.test, data.link(raw * scale + centre)), seconds
