from types import SimpleNamespace

import pytest

from dask_sk.errors import InputError
from dask_sk.readers import Reading, ReadOptions


@pytest.fixture
def write(tmp_path):
    """Write text or bytes, exactly as given, to a path under the test's folder."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read():
    """Read to the end, and give the records, their texts and labels, and the report."""

    def read(*paths, labels="required", **options):
        reading = Reading(paths, ReadOptions(**options), labels)
        records = list(reading)
        return SimpleNamespace(
            records=records,
            pairs=[(record.text, record.label) for record in records],
            texts=[record.text for record in records],
            ids=[record.id for record in records],
            report=reading.report,
            notes=" ".join(reading.report.notes),
        )

    return read


@pytest.fixture
def refusal(read):
    """The message with which a reading is refused."""

    def refusal(*paths, **options):
        with pytest.raises(InputError) as raised:
            read(*paths, **options)
        return str(raised.value)

    return refusal
