import csv
import io
import random

import pytest

PAIRS = [("good, really", "pos"), ("bad; sadly", "neg"), ('a "fine" café', "pos"), ("no", "neg")]


def table(rows=PAIRS, header=("text", "label"), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows(
        [header, *rows] if header else rows
    )
    return out.getvalue()


SAVED = {
    "plain": table(),
    "semicolons": table(delimiter=";"),
    "tabs": table(delimiter="\t"),
    "pipes": table(delimiter="|"),
    "sep line": "sep=;\n" + table(delimiter=";"),
    "bom and crlf": "\ufeff" + table(lineterminator="\r\n"),
    "cr": table(lineterminator="\r"),
    "all quoted": table(quoting=csv.QUOTE_ALL),
    "backslashes": table(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "header case": table(header=(" Review Text", "SENTIMENT ")),
    "empty rows": "\n,\n" + table().replace("neg\n", "neg\n\n,\n  \n"),
    "title": "Reviews\nExported,Monday\n\n" + table(),
    "no header": table(header=None),
    "no header, label first": table([pair[::-1] for pair in PAIRS], None, delimiter="\t"),
    "repeated header": table(PAIRS[:2]) + "\ufeff" + table(PAIRS[2:], quoting=csv.QUOTE_ALL),
    "trailing separators": table(lineterminator=",\n"),
    "trailing separators under the header": "text,label\n"
    + table(header=None, lineterminator=",\n"),
    "space after separator": 'label, text\npos, "good, really"\nneg, bad; sadly\n'
    'pos, a "fine" café\nneg, no',
    "title that could be a header": "Comment,none\n" + table(),
    "index column": table([(n, *pair) for n, pair in enumerate(PAIRS)], ("", "text", "label")),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_documents(form, write, read):
    assert read(write("a.csv", SAVED[form])).pairs == PAIRS


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_csv_module_writes_is_read_back(seed, write, read):
    rng = random.Random(seed)
    pieces = ["a", "é", " ", ",", ";", "|", '"', "\\", "\n", "\r\n", "\x85", "\u2028", "😀"]
    rows = [
        ("".join(rng.choices(pieces, k=rng.randrange(9))), rng.choice("xy")) for _ in range(300)
    ]
    content = table(rows, delimiter=rng.choice(",;\t|"), lineterminator="\r\n")
    assert read(write("a.csv", content)).pairs == rows


def test_unpaired_quotes_between_tabs_do_not_swallow_rows(write, read):
    texts = ['" The plot', "dull\x85slow", 'a 5" screen', "fine", '"Go', 'ends so"', '"Hi" he said']
    pairs = [(text, str(n % 2)) for n, text in enumerate([*texts, "last"])]
    pairs.append(("very last", "0"))
    content = "Sentence\tsentiment\n" + "".join(f"{text}\t{label}\n" for text, label in pairs)
    assert read(write("labelled.txt", content)).pairs == pairs


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ('"opens,pos\nfine,neg\n', "line 4, has an unpaired quote"),
        ('"two\nlines",pos\nbare, comma,neg\n', "line 6, has 3 cells"),
        ("bare\nbreak,neg\n", "line 4, has 1 cell "),
    ],
)
def test_an_ambiguous_row_is_refused(rows, cause, write, refusal):
    message = refusal(write("a.csv", "text,label\ngood,pos\nbad,neg\n" + rows))
    assert "a.csv" in message
    assert cause in message


@pytest.mark.parametrize(("delimiter", "inner"), [("\t", "b"), (",", "pos")])
def test_a_quoted_text_that_could_be_rows_needs_its_quoting(delimiter, inner, write, read, refusal):
    pairs = [("ok", "pos"), (f"a{delimiter}{inner}\nc", "pos")]
    path = write("a.csv", table(pairs, delimiter=delimiter))
    assert "line 3, starts a quoted cell whose lines could each be a row" in refusal(path)
    assert read(path, quoting="standard").pairs == pairs
    assert read(path, quoting="none").pairs == [pairs[0], ('"a', inner), ('c"', "pos")]


def test_a_letter_after_a_row_without_a_label(write, read):
    path = write("a.csv", 'text,label\nfine,good\nno verdict,\n"Dear Sir,\nit broke",bad\n')
    assert read(path).pairs == [("fine", "good"), ("Dear Sir,\nit broke", "bad")]


def test_text_in_unnamed_columns_is_refused_with_its_remedies(write, read, refusal):
    path = write("a.csv", "v1,v2,,,\nham,see you,,,\nham,well, maybe, later,\nspam,win,,,\n")
    message = refusal(path, text_column="v2", label_column="v1")
    assert "line 3, has text in unnamed columns" in message
    assert ("--text-column 3" in message, "--skip-rows 3" in message) == (True, True)
    joined = read(path, text_column=["2", "3", "4"], label_column="v1").texts
    assert [text.split() for text in joined] == [
        ["see", "you"],
        ["well", "maybe", "later"],
        ["win"],
    ]
    assert read(path, text_column="2", label_column="v1").texts == ["see you", "well", "win"]


def test_a_remark_after_a_known_label_is_no_part_of_the_text(write, read, refusal):
    rows = "text,label,\ngood,pos,\nbad,neg,\n"
    assert read(write("a.csv", rows + "fine,pos,check this\n")).texts == ["good", "bad", "fine"]
    assert "unnamed columns" in refusal(write("b.csv", rows + "so, so,pos\n"))


@pytest.mark.parametrize("above", ["", "Reviews\n", "Reviews,,\n\n", "Comment,none,\n"])
@pytest.mark.parametrize("second", ["second doc,tweet,class", "text,label,id"])
def test_the_first_row_that_can_be_a_header_is_the_header(above, second, write, read):
    path = write("a.csv", f"{above}text,source,topic\nfirst doc,blog,food\n{second}\nthird,a,b\n")
    texts = ["first doc", second.split(",")[0], "third"]
    assert read(path, labels="optional").texts == read(path, label_column="topic").texts == texts


@pytest.mark.parametrize("header", ["review,sentiment", "Comment,Class", "said,topic"])
@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_row_of_the_words_text_and_label_is_a_document(header, at, write, read):
    pairs = [*PAIRS[:at], ("text", "label"), *PAIRS[at:]]
    named = {"text_column": "said", "label_column": "topic"} if "said" in header else {}
    path = write("a.csv", table(pairs, header.split(",")))
    assert read(path, **named).pairs == pairs
    named.pop("label_column", None)
    assert read(path, labels="ignored", **named).texts == [text for text, _ in pairs]


def test_a_header_under_a_row_just_as_full_is_refused(write, read, refusal):
    path = write("a.csv", "said,source,topic\nsecond doc,tweet,class\nthird,a,b\n")
    assert "or give --skip-rows 1-1" in refusal(path)
    assert read(path, skip_rows="1-1").pairs == [("a", "b")]
    assert read(path, text_column="said", labels="ignored").texts == ["second doc", "third"]


def test_a_bare_comma_does_not_shift_into_an_empty_last_column(write, refusal):
    content = "text,label,note\nok,pos,\nso, so,neg,\nbad,neg,x\n"
    assert "line 3, has 4 cells" in refusal(write("a.csv", content))


def test_a_header_among_the_rows_is_refused(write, refusal):
    assert "above its header" in refusal(write("a.csv", "a,pos\nb,neg\ntext,label\nz,pos\n"))


def test_a_title_is_not_taken_for_a_header_of_one_column(write, read):
    path = write("a.csv", "Reviews\ntext,shop\ngood,north\nbad,south\n")
    assert read(path, labels="ignored").texts == ["good", "bad"]


def test_a_second_header_row_is_pointed_out(write, read):
    assert "'(class)'" in read(write("a.csv", table([("(words)", "(class)"), *PAIRS]))).notes


def test_two_label_like_columns_are_listed(write, read, refusal):
    content = '\ufeffrating\tverified_reviews\tfeedback\r\n5\t"a ""b"""\t1\r\n1\t \t0\r\n'
    path = write("a.tsv", content)
    assert "Candidates: 'rating', 'feedback'" in refusal(path, text_column="verified_reviews")
    named = read(path, text_column="verified_reviews", label_column="feedback")
    assert named.pairs == [('a "b"', "1"), (" ", "0")]


def test_unusual_names_are_listed_and_can_be_given(write, read, refusal):
    path = write("a.csv", "\ufeffMetin;Durum\niyi, güzel;1\nkötü;0\nidare eder;2\nharika;1\n")
    assert "'Metin', 'Durum'" in refusal(path)
    assert "no column 'Metn'" in refusal(path, text_column="Metn", label_column="Durum")
    labels = read(path, text_column="metin", label_column="Durum").report.labels
    assert labels == {"1": 2, "0": 1, "2": 1}


def test_columns_by_number_and_another_delimiter(write, read, refusal):
    path = write("a.csv", "1^Title^good\n2^Other^bad\n")
    assert "--delimiter" in refusal(path)
    result = read(path, delimiter="^", text_column=["2", "3"], label_column="1")
    assert result.pairs == [("Title good", "1"), ("Other bad", "2")]


def test_ambiguous_columns_are_refused(write, read, refusal):
    assert "could be the text" in refusal(write("a.csv", "review,comment,label\na,b,c\n"))
    assert "2 columns named" in refusal(write("b.csv", "t,t,label\na,b,c\n"), text_column="t")
    path = write("c.csv", "text,class,sentiment\na,b,c\n")
    assert "could be the label" in refusal(path)
    assert "could be the label" in refusal(path, labels="optional")


def test_text_stays_text(write, read):
    pairs = [("NA", "007"), ("null", "NA"), ("nan", "null"), ("=1+1", "nan"), ("007", "7")]
    assert read(write("a.csv", table(pairs))).pairs == pairs


@pytest.mark.slow
def test_a_novel_in_one_cell(write, read):
    novel = 'It was, she said, "a dark night".\n' * 600_000
    path = write("a.csv", table([(novel, "long"), ("short", "brief")]))
    assert read(path).texts == [novel, "short"]


def test_predicting_keeps_blank_rows(write, read):
    one = read(write("a.csv", 'text\ngood, really\n\n""\nbad\n'), labels="ignored")
    assert one.texts == ["good, really", "", "", "bad"]
    two = read(write("b.csv", "key,text\n01,\n,\n03,c\n"), labels="ignored", id_column="key")
    assert (two.ids, two.texts) == (["01", "", "03"], ["", "", "c"])


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_unicode_with_a_byte_order_mark_needs_no_option(encoding, name, write, read):
    content = "\ufeff" + table(delimiter="\t", lineterminator="\r\n")
    assert read(write(name, content.encode(encoding))).pairs == PAIRS
