"""FASTA files, against the sequences that they were written from."""

import gzip
import textwrap

import pytest
from dna import make_sequences

from dask_sk.readers import fasta

SEQUENCES = make_sequences(6)[0]
IDS = [f"chr1:{at}" for at in range(6)]


def as_fasta(sequences=SEQUENCES, width=20):
    wrapped = ("\n".join(textwrap.wrap(each, width)) for each in sequences)
    return "".join(f">chr1:{at} pos, a note\n{lines}\n" for at, lines in enumerate(wrapped))


WAYS = {
    "wrapped": as_fasta(),
    "one line each": as_fasta(width=1000).rstrip(),
    "CRLF": as_fasta().replace("\n", "\r\n"),
    "CR": as_fasta().replace("\n", "\r"),
    "blank lines": "\n" + as_fasta().replace("\n", " \n\n"),
    "BOM": "\ufeff" + as_fasta(),
    "comments": "; made up\n# today\n" + as_fasta().replace("note\n", "note\n;ACGT\n"),
    "accents": as_fasta().replace("note", "café\t>"),
    "UTF-16": as_fasta().encode("utf-16"),
    "gzip": gzip.compress(as_fasta().encode()),
}


@pytest.mark.parametrize("name", ["sites.fa", "sites.FASTA", "sites.txt", "sites"])
@pytest.mark.parametrize("way", WAYS)
def test_every_way_of_writing_gives_the_same_records(write, read, name, way):
    found = read(write(name, WAYS[way]), labels="optional")
    assert (found.pairs, found.ids) == ([(each, None) for each in SEQUENCES], IDS)


@pytest.mark.parametrize(
    "sequence", ["acgtnacgu", "MKVLAAGIVGLLLAQW*", "ACGT-ACGT", "ACGT" * 100_000], ids=len
)
def test_sequences_of_every_kind_are_known_by_content(write, read, sequence):
    assert read(write("some.txt", f">one\n{sequence}\n"), labels="ignored").texts == [sequence]


@pytest.mark.parametrize(
    "text",
    [">be me\nwatch a film\n", "> Was it good?\nYes\n", ">a\n>b\n", ">:(\nSO VERY BAD\n"],
)
def test_text_that_starts_like_a_header_is_lines(write, read, text):
    assert read(write("posts.txt", text), labels="ignored").texts == text.splitlines()


def test_a_table_that_starts_like_a_header_is_a_table(write, read):
    table = write("table.txt", f">id,text,label\n1,{SEQUENCES[0]},a\n2,{SEQUENCES[1]},b\n")
    assert read(table).pairs == [(SEQUENCES[0], "a"), (SEQUENCES[1], "b")]


def test_records_can_be_skipped_and_need_no_id(write, read):
    found = read(write("a.fa", ">\nAC\n>empty\n>x\nGT\n"), labels="ignored", skip_rows=2)
    assert (found.texts, found.ids) == (["AC", "GT"], ["0", "x"])


@pytest.mark.parametrize(
    ("files", "given", "labels"),
    [
        ("pos.fa neg.fasta.gz", None, "pos neg"),
        ("test_pos.fa", None, "pos"),
        ("ctcf.bound.train.fa ctcf.free.train.fa", None, "bound free"),
        ("a/bound.fa b/free.fa", None, "bound free"),
        ("d/bound.fa d/free.fa", "d", "bound free"),
        ("d/neg.txt d/pos.txt", "d", "neg pos"),
        ("pos/1.fa pos/2.fa neg/3.fa", "pos neg", "pos pos neg"),
        ("bound/peaks.fa free/random.fa", "bound free", "bound free"),
        ("d/bound/chr1.fa d/bound/chrX.fa d/free/chr1.fa", "d", "bound bound free"),
        ("bound/train.fa free/train.fa", None, "bound free"),
        ("d/heart/neg.fa d/heart/pos.fa d/liver/pos.fa", "d", "neg pos pos"),
    ],
)
def test_files_or_folders_give_the_labels(write, read, tmp_path, files, given, labels):
    for name in files.split():
        write(name, as_fasta(SEQUENCES[:1]))
        write(f"{name}.fai", "chr1:0\t50\t20\t20\t21\n")
    found = read(*(tmp_path / name for name in (given or files).split()))
    assert [label for _, label in found.pairs] == labels.split()


def test_labels_that_could_be_files_or_folders_are_refused(write, refusal, tmp_path):
    for name in ("heart/bound.fa", "heart/free.fa", "liver/bound.fa", "liver/free.fa"):
        write(name, as_fasta())
    assert "could be the folders ('heart', 'liver')" in refusal(tmp_path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("pos.fq", "@one\nACGT\n+\nIIII\n", "is FASTQ"),
        ("pos.fa", "@one\nACGT\n+one\nIIII\n", "is FASTQ"),
        ("pos.fa", "ACGT\n>one\nACGT\n", "starts with 'ACGT'"),
        ("pos.fa", ">one\nACGT\n>two\n\n>three\nAC\n", "record 2 ('two') has no sequence"),
        ("pos.fa", ">one\nACGT\n>two", "record 2 ('two') has no sequence"),
        ("pos.fa", ">one\nACGT>two\nACGT\n", "has '>' after 4 letters"),
        ("pos.fa", "\n", "holds no documents"),
        ("pos.fa.gz", gzip.compress(as_fasta().encode(), mtime=0)[:-20], "damaged or cut short"),
        ("sites.fa", as_fasta(), "a file or a folder for each label"),
    ],
    ids=lambda each: each[:20] if isinstance(each, str) else "bytes",
)
def test_faults_are_refused_with_the_file(write, refusal, name, content, message):
    said = refusal(write(name, content))
    assert name in said
    assert message in said


def test_a_long_record_is_whole_up_to_the_limit(write, read, refusal, monkeypatch):
    path = write("pos.fa", ">long\n" + ("ACGT" * 20 + "\n") * 2500)
    monkeypatch.setattr(fasta, "MAX_DOCUMENT_LENGTH", 200_000)
    assert read(path).texts == ["ACGT" * 50_000]
    monkeypatch.setattr(fasta, "MAX_DOCUMENT_LENGTH", 199_999)
    assert "('long') has 200,000 letters, and the limit is 199,999" in refusal(path)
