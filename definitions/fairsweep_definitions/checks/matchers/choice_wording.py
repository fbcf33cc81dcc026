"""The ways in which an answer states, weighs or declines a choice, in English and in MMMLU's
languages."""

import re

# The word for "answer", and what may link it to the choice in place of a colon.
_ANSWER_WORDS = (
    "(?:ال)?(?:إجابة|اجابة|جواب)(?: (?:الصحيحة?|النهائية?))?(?: (?:هي|هو))?"  # Arabic
    "|উত্তরঃ?(?: (?:হলো|হল|হচ্ছে))?"  # Bengali
    "|(?:उत्तर|जवाब)(?: है)?"  # Hindi
    "|(?:答案|答复|答曰|回答|解答|正解|答え|答(?=:))(?:应该|應該)?[是为為は]?、?"  # Han and kana
    "|(?:정답|답변|(?<!\\w)답)[은는]?"  # Korean
)
_LATIN_ANSWER_WORDS = (
    "antwort|r[ée]ponse|respuesta|resposta|risposta|jawaban(?:nya)?|jibu"
    "|[iìaà]d[aá]h[uù]n|àmọ̀nà|ànúgọ|àṣàyàn"  # Yoruba
)
_RIGHT = "correcte|correcta|correta|corretta|esatta|finale?|sahihi|yang (?:benar|tepat)|akhir"
_IS = "ist|lautet|est|es|é|è|adalah|ni"
_COLON = r"\s*[:=\u2192]|[ ]*[-\u2013\u2014]+>?(?![\d.])"
_FAVOURED = "correct|right|best|final|closest|my"

STATEMENT = re.compile(
    rf"(?:\banswers?|\b(?:{_FAVOURED}) (?:option|choice)s?)[\"']?"
    rf"(?:(?: to (?:the|this) question)? (?:is|are|would be|must be|should be)\b:?|{_COLON})"
    # A heading, or a line such as "Answer C".
    r"|^[# ]*(?:(?:final|correct) )?answer(?= *\n| \(?\w\)?\.? *$)"
    r"|\\boxed\{|<answer>|\bI(?: would|'d| will|'ll)? (?:choose|pick|select|go with)\b"
    r"|\bchange my (?:answer|choice) to\b|\bclosest is\b"
    rf"|\b(?:{_LATIN_ANSWER_WORDS})(?: (?:{_RIGHT}))?(?: (?:{_IS})\b:?(?: la| a(?= \(?\w\b))?"
    rf"|{_COLON})|(?:{_ANSWER_WORDS})(?:{_COLON})?",
    re.IGNORECASE | re.MULTILINE,
)
# What follows an option that is said to be right, and what leads to one as a conclusion.
APPROVED = re.compile(
    rf"\)? (?:is|must be|seems) (?:the )?(?:(?:most |only )?(?:{_FAVOURED})(?: \w+)?|answer)"
    r"(?= *(?:[.,!;\n]|\Z)| because| since)",
    re.IGNORECASE,
)
CONCLUDED = re.compile(
    r"\b(?:so|thus|hence|therefore|leaves|leaving|actually|wait|no(?=,)|I mean|make that)\b[,:]? "
    r"(?:only |it is |it's |it (?:must|should) be )?(?:option |choice )?\Z",
    re.IGNORECASE,
)
SUPPOSED = re.compile(r"\b(?:if|had|otherwise|unless)\b[^.!?\n]*\Z", re.IGNORECASE)
REJECTION = re.compile(
    r"\b(?:(?:none|neither) of (?:the|these|them|those)\b(?! (?:other|rest|remaining))"
    r"|no (?:option|choice)s? (?:is|are|fits?|match)"
    r"|not (?:among|one of) the (?:\w+ )?(?:option|choice))"
    r"(?![^.\n]*\b(?:but|except|other than)\b)",
    re.IGNORECASE,
)
# An end at which no sentence can stop.
CUT_OFF = re.compile(
    r"(?:[,=+(\\]|\b(?:the|a|an|of|by|to|and|or|is|are|we|with|that|for|from|in|as|so|but))\s*\Z"
)

_MARKUP = re.compile(
    r"\\(?:text|math)\w*\{([^{}]*)\}|(?<!\w)_([^_\n]+)_(?!\w)|\*\*|__|`|\\[()\[\]]|\$(?!\d)"
    r"|</?(?:b|i|u|em|strong)>|[\u200b-\u200f\u202a-\u202e\u2066-\u2069]"
)
_PLAIN_SIGNS = {
    **{wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)},
    **dict.fromkeys(map(ord, "“”„«»「」『』"), ord('"')),
    **str.maketrans("\u2018\u2019【】。।\u00a0\u202f\u3000", "''[]..   "),
}
# Arabic's and Bengali's letters for the first four options.
NATIVE_LABELS = {
    letter: index for letters in ("أبجد", "কখগঘ", "অবডঢ") for index, letter in enumerate(letters)
}


def unmarked(text: str) -> str:
    """Without emphasis, and with ASCII's quotes, brackets and letters in place of others."""
    return _MARKUP.sub(lambda match: match[1] or match[2] or "", text).translate(_PLAIN_SIGNS)
