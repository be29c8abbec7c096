"""Folding, by which a word is the same however it was typed."""

import re
import unicodedata

# Models and stores name their version, so never change what one does.
FOLD_VERSION = 2
# Unicode's Default_Ignorable_Code_Point, a property that unicodedata lacks.
_IGNORABLE = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    r"\u2060-\u206f\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Hebrew's points and accents, and Arabic's tatweel and vowel marks, which writers may leave out.
# Madda and hamza (0653 to 0655) are parts of letters.
_OPTIONAL = re.compile(
    r"[\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u0652"
    r"\u0656-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\u06e7\u06e8\u06ea-\u06ed]"
)
_DOTTED_I, _DOTLESS_I = re.compile("i\u0307+"), "\u0131"
# Common characters that folding leaves as they are, and that never join the one before them.
_PLAIN = (
    r"\x00-\x7f\xa1-\xa7\xab\xb0\xb7\xbb\xbf\xe0-\u012f\u0141-\u0148\u014a-\u017e"  # Latin
    r"\u01a1\u01b0\u0219\u021b\u1ea0-\u1ef9"  # Vietnamese and Romanian
    r"\u03ac-\u03af\u03b1-\u03c1\u03c3-\u03ce\u0430-\u045f"  # Greek and Cyrillic
    r"\u05d0-\u05ea\u060c\u061f\u0621-\u063f\u0641-\u064a\u0679-\u06d3"  # Hebrew and Arabic
    r"\u2012-\u2016\u2018-\u2023\u20ac\u2600-\u27bf\U0001f300-\U0001faff"  # marks and emoji
    r"\u3001-\u301f\u3041-\u3096\u30a1-\u30fc\u4e00-\u9fff\uac00-\ud7a3"  # East Asian
)
_FIRST_TO_LAST_OTHER = re.compile(f"[^{_PLAIN}](?:.*[^{_PLAIN}])?", re.DOTALL)


def folded(text: str, version: int = FOLD_VERSION) -> str:
    """`folded_whole`, which is slow, and so gets only the part of a text that needs it."""
    text = text.lower()
    if text.isascii() or not (found := _FIRST_TO_LAST_OTHER.search(text)):
        return text
    # A mark may join the letter before it.
    start, stop = max(found.start() - 1, 0), found.end()
    return text[:start] + folded_whole(text[start:stop], version) + text[stop:]


def folded_whole(text: str, version: int = FOLD_VERSION) -> str:
    """Unicode's NFKC_Casefold, with İ as i.

    Version 2 also has the dotless i as i, and drops the marks that Arabic and Hebrew may omit.
    """
    text = unicodedata.normalize("NFKD", _IGNORABLE.sub("", text))
    if version > 1:
        text = _OPTIONAL.sub("", text).replace(_DOTLESS_I, "i")
    # A letter that stands for others, such as ℍ or ㎒, may give capitals.
    text = unicodedata.normalize("NFKD", text.casefold())
    return unicodedata.normalize("NFC", _DOTTED_I.sub("i", text))
