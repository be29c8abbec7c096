"""The plan that every job makes first: its partitions, its form and whether it fits."""

from collections.abc import Sequence
from dataclasses import dataclass

from dask_sk.errors import PlanError
from dask_sk.jobs.forms.base import KernelForm
from dask_sk.jobs.forms.costs import NO_EMBEDDING, Embedding, Sample
from dask_sk.jobs.forms.rows import RowForm
from dask_sk.jobs.forms.solving import NO_SOLVES, Workload
from dask_sk.jobs.forms.tiles import choose_tile_size
from dask_sk.jobs.planning.layout import Layout, ingest, lay_out, lay_out_append, lay_out_longer
from dask_sk.jobs.runtime.session import Session
from dask_sk.messages import show_bytes, show_seconds
from dask_sk.options.groups import PAPER, KernelOptions
from dask_sk.options.registry import FORMS
from dask_sk.results import Estimate, Work
from dask_sk.storage.corpus import Corpus
from dask_sk.storage.labels import Labels, write_labels


@dataclass(frozen=True)
class Plan:
    layout: Layout
    candidates: Sequence[KernelForm]
    form: KernelForm
    reason: str  # why "auto" chose it
    refusal: str | None

    def check(self) -> None:
        if self.refusal:
            raise PlanError(self.refusal)

    def prepare(self, rows: Labels = (), columns: Labels = ()) -> Work:
        """Store the corpora, with these labels, and compute what is missing of the kernels."""
        self.check()
        form, session, figures = self.form, self.form.session, estimate(self.form)
        if self.reason:
            session.progress.say(f"Using {form.title}: {self.reason}.")
        session.progress.say(
            f"Plan: {show_bytes(figures['disk_bytes'])} of disk, "
            f"{show_bytes(figures['memory_bytes'])} a worker, "
            f"about {show_seconds(figures['total_seconds'])}."
        )
        if not session.named_store and figures["total_seconds"] > 60:
            session.progress.say("With --store DIR, this job could continue after an interruption.")
        if not session.store.folder.is_local:
            session.store.folder.check_writable()
        session.check_workers_see(session.store.folder)
        ingest(session, self.layout, form.stored)
        work: Work = {"gram": form.name, **form.prepare()}
        for at, (side, labels) in enumerate({"rows": rows, "columns": columns}.items()):
            # A run without labels leaves the earlier ones.
            if form.keeps_labels and session.named_store and any(labels):
                write_labels(session.store, side, self.layout.sources[at][1], labels)
        return work


def estimate(form: KernelForm) -> Estimate:
    costs = form.costs
    return {
        "tiles": costs.tiles,
        "shards": costs.shards,
        "files": costs.files,
        "disk_bytes": costs.peak_disk,
        "store_bytes": costs.disk,
        "model_bytes": costs.model_bytes,
        "build_memory_bytes": form.build_memory,
        "memory_bytes": max(form.build_memory, costs.solve_memory),
        "build_seconds": round(costs.build_seconds, 1),
        "total_seconds": round(costs.seconds, 1),
        "refusal": form.refusal(),
    }


def plan_job(
    session: Session,
    options: KernelOptions,
    corpus: Corpus,
    against: Corpus | None = None,
    workload: Workload = NO_SOLVES,
    embedding: Embedding = NO_EMBEDDING,
    appends: bool = False,
) -> Plan:
    """Plan a job, and write nothing. If it ``appends``, the corpus may go past the store's."""
    with session.progress.stage("plan"):
        tile_size = options.tile_size or choose_tile_size(corpus.lengths, session.resources)
        if appends:
            layout = lay_out_longer(session, corpus)
        else:
            layout = lay_out(session.store, corpus, against, tile_size, options.preset)
        _say_if_tile_size_differs(session, options, layout)
        job = (session, options, layout.manifest, layout.rows, Sample(corpus), workload)
        kinds = FORMS.values() if options.gram == "auto" else [FORMS[options.gram]]
        forms = [kind(*job, embedding) for kind in kinds if not kind.incompatibility(options)]
        form, reason = _choose(forms) if options.gram == "auto" else (forms[0], "")
        return Plan(layout, forms, form, reason, form.refusal())


def _choose(forms: Sequence[KernelForm]) -> tuple[KernelForm, str]:
    """Tiles if they are stored, or the paper's method asks for them; and otherwise the quickest."""
    by_name = {form.name: form for form in forms}
    tiles, rows, implicit = by_name.get("tiles"), by_name.get("rows"), by_name["implicit"]
    if tiles and tiles.is_stored:
        return tiles, "the store already has them"
    if tiles and tiles.options.preset in (None, PAPER) and not tiles.options.nucleotides:
        return _tiles_if_they_fit(tiles, implicit)
    if isinstance(rows, RowForm) and rows.suits and not rows.refusal():
        return rows, ""
    if tiles and not tiles.refusal() and tiles.costs.seconds < implicit.costs.seconds:
        return _tiles_if_they_fit(tiles, implicit)
    return implicit, ""


def _tiles_if_they_fit(tiles: KernelForm, other: KernelForm) -> tuple[KernelForm, str]:
    size, held = tiles.costs.pass_bytes, tiles.costs.cache_bytes * tiles.session.resources.workers
    if size <= held and tiles.refusal():
        return other, "the tiles would not fit the store or a worker"
    reason = f"the kernel takes {show_bytes(size)}, and the workers can hold {show_bytes(held)}"
    return tiles if size <= held else other, reason


def plan_append(
    session: Session, options: KernelOptions, corpus: Corpus, against: Corpus | None, adds: bool
) -> Plan:
    """Plan to grow the store's tiles or index. With ``adds``, the options' kernels are added."""
    layout = lay_out_append(session, corpus, against)
    _say_if_tile_size_differs(session, options, layout)
    job = (session, options, layout.manifest, layout.rows, Sample(corpus))
    form = FORMS[options.gram](*job, NO_SOLVES).after_append(adds)
    return Plan(layout, [form], form, "", form.refusal())


def _say_if_tile_size_differs(session: Session, options: KernelOptions, layout: Layout) -> None:
    if options.tile_size not in (None, layout.manifest.tile_size):
        session.progress.say(f"The store keeps its tile size of {layout.manifest.tile_size:,}.")
