import pytest


def review(text, rating="5.0"):
    fields = {"rating": rating, "title": "A & B", "review_text": text}
    tags = "".join(f"<{tag}>\n{value}\n</{tag}>\n" for tag, value in fields.items())
    return f"<review>\n{tags}</review>\n"


@pytest.fixture
def domains(write, tmp_path):
    for domain in ("dvd", "books"):
        write(f"{domain}/positive.review", "<data>\n" + review("a < b\x1a") + "</data>\n")
        write(f"{domain}/negative.review", review("one\n\ntwo ", "1.0"))
        write(f"{domain}/unlabeled.review", review("unknown", "4.0"))
    write("books/stopwords", "the\n")
    return tmp_path


@pytest.fixture
def imdb(write, tmp_path):
    for split in ("train", "test"):
        for name in ("pos/0_9", "pos/1_8", "neg/0_1", "neg/1_2", "unsup/0_0", "unsup/1_0"):
            write(f"{split}/{name}.txt", f"{name}\nmore")
        for name in ("urls_pos.txt", "labeledBow.feat", ".DS_Store"):
            write(f"{split}/{name}", "a\nb\n")
    write("README", "About")
    return tmp_path


def test_review_folders_are_domains(domains, read):
    result = read(domains)
    assert result.pairs == [("one\n\ntwo ", "negative"), ("a < b\x1a", "positive")] * 2
    assert [record.domain for record in result.records] == ["books", "books", "dvd", "dvd"]
    assert result.report.skipped == {"rows without a label": 2}
    assert read(domains / "dvd").pairs == result.pairs[2:]
    assert read(domains / "dvd/positive.review").records[0].domain == "dvd"


def test_review_tags_are_columns(domains, read):
    result = read(domains / "dvd", text_column=["title", "review_text"], rating_column="rating")
    assert result.pairs[2] == ("A & B unknown", "positive")


def test_word_counts_and_cut_reviews_are_refused(write, refusal):
    counts = write("kitchen/positive.review", "good:1 very_good:2 #label#:positive\n")
    assert "word counts, not text" in refusal(counts.parent)
    assert "cut short" in refusal(write("negative.review", review("a") + review("b")[:-12]))


def test_a_folder_for_each_label(imdb, read):
    result = read(imdb / "train")
    assert result.ids == ["neg/0_1.txt", "neg/1_2.txt", "pos/0_9.txt", "pos/1_8.txt"]
    assert result.pairs[0] == ("neg/0_1\nmore", "neg")
    assert result.report.skipped == {"rows without a label": 2}
    assert "urls_pos.txt" in result.notes
    assert read(imdb / "train", labels="optional").pairs[-1][1] is None
    assert read(imdb / "train/neg", imdb / "train/pos").pairs == result.pairs
    assert read(imdb / "train/*/*.txt").records == result.records


def test_splits_do_not_become_labels(imdb, refusal):
    assert "splits of a corpus and not labels" in refusal(imdb)


def test_a_folder_of_documents_has_no_labels(write, read, refusal):
    write("new/mail1.txt", "a\nb")
    folder = write("new/mail2.txt", "").parent
    assert read(folder, labels="ignored").ids == ["mail1.txt", "mail2.txt"]
    assert "no labels" in refusal(folder)


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["objective.txt", "subjective.txt"], ["objective", "subjective"]),
        (["rt-polarity.neg", "rt-polarity.pos"], ["neg", "pos"]),
        (["train_bad_reviews.txt", "train_good_reviews.txt"], ["bad", "good"]),
        (["not_spam.txt", "spam.txt"], ["not_spam", "spam"]),
    ],
)
def test_a_file_for_each_label(names, labels, write, read, tmp_path):
    paths = [write(name, "one\n\ntwo\n") for name in names]
    expected = [(text, label) for label in labels for text in ("one", "two")]
    assert read(*paths).pairs == read(tmp_path / "*").pairs == expected
    write("README.txt", "About\nthis\n")
    assert read(tmp_path).pairs == expected


def test_label_files_in_another_encoding(write, read, refusal):
    write("rt/rt.neg", b"dull\x85 slow\ncaf\xe9\n")
    folder = write("rt/rt.pos", b"fine\nfun\n").parent
    assert "rt.neg is not UTF-8" in refusal(folder)
    assert "--encoding" in refusal(folder)
    assert read(folder, encoding="cp1252").texts == ["dull… slow", "café", "fine", "fun"]
    assert read(folder, encoding="latin-1").report.documents == 4


@pytest.mark.parametrize("labels", [("neg", "pos"), ("bad", "good")])
def test_label_files_in_domain_folders(labels, write, read, refusal, tmp_path):
    for domain in ("books", "dvd"):
        for label in labels:
            write(f"{domain}/{label}.txt", "line\n" * 12)
    options = {}
    if "good" in labels:
        assert "--input-format lines" in refusal(tmp_path)
        assert "--input-format lines" in refusal(tmp_path / "books", tmp_path / "dvd")
        options = {"input_format": "lines"}
    records = read(tmp_path, **options).records
    assert {(r.domain, r.label) for r in records} == {
        (d, x) for d in ("books", "dvd") for x in labels
    }


def test_one_long_file_in_each_label_folder(write, read, refusal, tmp_path):
    for label in ("neg", "pos"):
        write(f"{label}/reviews.txt", "line\n" * 12)
    assert "--input-format" in refusal(tmp_path)
    assert read(tmp_path, input_format="lines").report.labels == {"neg": 12, "pos": 12}
    assert read(tmp_path, input_format="documents").report.labels == {"neg": 1, "pos": 1}


def test_a_folder_of_tables(write, read, refusal, tmp_path):
    write("part-1.csv", "label,text\nneg,b\n")
    write("part-0.csv", "text,label\na,pos\n")
    write("_SUCCESS", "")
    result = read(tmp_path)
    assert (result.pairs, result.ids) == ([("a", "pos"), ("b", "neg")], ["0", "1"])
    write("notes.txt", "hello")
    assert "both tables" in refusal(tmp_path)


def test_linked_label_folders_are_followed(imdb, read):
    (imdb / "mine").mkdir()
    for label in ("neg", "pos"):
        (imdb / "mine" / label).symlink_to(imdb / "train" / label)
    assert read(imdb / "mine").report.labels == {"neg": 2, "pos": 2}


def test_unusable_folders_are_refused(write, refusal, tmp_path):
    assert "holds no documents" in refusal(tmp_path)
    write("a/x/1.txt", "one")
    write("b/y/2.txt", "two")
    assert "folders inside folders" in refusal(tmp_path)


@pytest.mark.parametrize("names", [("train_text.txt", "train_labels.txt"), ("x.txt", "gold.txt")])
@pytest.mark.parametrize("step", [1, -1])
def test_a_file_of_another_s_labels_is_refused_with_the_join(names, step, write, read, refusal):
    texts = write(names[0], "".join(f"review {at}\n" for at in range(8)))
    labels = write(names[1], "0\n1\n" * 4)
    assert f"paste {texts} {labels} >" in refusal(*[texts, labels][::step])
    assert "paste" in refusal(texts.parent)
    assert read(texts, labels, literal_labels=True).report.documents == 16


def test_a_folder_s_domain_is_a_column(domains, write, read, tmp_path):
    assert [r.group for r in read(domains, group_column="domain").records] == [
        *["books"] * 2,
        *["dvd"] * 2,
    ]
    assert {r.domain for r in read(domains, where="domain=dvd").records} == {"dvd"}
    paths = [write(f"{d}/{x}.txt", "line\n") for d in ("north", "south") for x in ("neg", "pos")]
    assert [r.group for r in read(*paths, group_column="Domain").records][1:3] == ["north", "south"]
