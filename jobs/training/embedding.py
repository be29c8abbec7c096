"""Storing the documents' vectors: an encoder's, made by the workers, or the user's own."""

import hashlib
from dataclasses import replace
from functools import partial

import numpy as np

from dask_sk.inference import EncoderName
from dask_sk.inference.text import unpack
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.runtime.cache import Cache
from dask_sk.learn.encoder import ENCODER_BYTES, load_encoder
from dask_sk.storage.embeddings import SECTION, Embeddings
from dask_sk.storage.store import identity


def embed(form: KernelForm, name: EncoderName, dimensions: int) -> tuple[Embeddings, int]:
    """Embed the partitions that the store lacks. Give the embeddings, and how many were new."""
    session = form.session
    embeddings = Embeddings(session.store, f"{SECTION}/{name.digest}", form.rows, dimensions)
    graph = session.graph(form.spare)
    # Each task gets its own partition only, since all of them together grow with the corpus.
    alone = (replace(embeddings, rows=(partition,)) for partition in form.rows)
    done = graph.map("embed", partial(_embed, graph.cache, name), alone)
    return embeddings, sum(session.progress.gather("embed", done, len(form.rows)))


def _embed(cache: Cache, name: EncoderName, embeddings: Embeddings) -> bool:
    (partition,) = embeddings.rows
    if is_missing := not embeddings.has(partition):
        encoder = cache.once("encoder", partial(load_encoder, name), ENCODER_BYTES)
        embeddings.write(partition, encoder.embed(unpack(embeddings.store.text(partition))))
    return is_missing


def store_vectors(form: KernelForm, vectors: np.ndarray) -> Embeddings:
    """Store the user's own vectors, for this job only."""
    digest = hashlib.sha256(np.ascontiguousarray(vectors).data).hexdigest()
    key = form.session.scratch.reserve("vectors", identity(form.rows), digest)
    embeddings = Embeddings(form.session.store, key, form.rows, vectors.shape[1])
    for partition in form.rows:
        embeddings.write(partition, vectors[partition.span])
    return embeddings
