"""Words that stand in cells: a sex, a state, a result's status or flag, how a stay ended."""

import re

from dsa_core.data.mapping import IGNORE
from dsa_core.tables import column_key

MALE, FEMALE, VALID, WITHDRAWN = "male", "female", "valid", "withdrawn"
SEX_CHOICES: tuple[str, ...] = MALE, FEMALE, IGNORE
STATUS_CHOICES: tuple[str, ...] = VALID, WITHDRAWN
DEAD, ALIVE = ENDING_CHOICES = "dead", "alive"

SEXES = {
    **dict.fromkeys(("m", "male", "man", "männlich", "homme", "masculin", "masculino"), MALE),
    **dict.fromkeys(("f", "female", "woman", "w", "weiblich", "femme", "féminin"), FEMALE),
}
STATES = {
    **dict.fromkeys(("on", "y", "t", "ja", "running", "start", "started", "active"), 1.0),
    **dict.fromkeys(("off", "n", "f", "nein", "stop", "stopped", "paused", "ended"), 0.0),
}
# What a laboratory writes beside a result that lies outside its reference range.
FLAG = re.compile(
    r"[(\[]?(?:(?:crit(?:ical(?:ly)?)?|panic|very) ?)?"
    r"(?:h|hh|l|ll|a|aa|n|hi|lo|high|low|abn|abnormal|normal|crit|critical)?[*!↑↓+^]*[)\]]?[*!]*"
)
# Specimens in which a substance has nothing to do with its level in blood.
NOT_BLOOD = re.compile(
    r"urin|csf|cerebrospinal|liquor|pleur|ascit|periton|stool|drain|dialys|fluid"
)
ICU = re.compile(
    r"^(?!.*(step.?down|intermediate|non.?icu))"
    r".*(icu(?![a-z])|(?<![a-z])(icu|ccu|itu|its|ips|csru|rea|réa)(?![a-z])|intensi|critical)"
)
_DEAD = re.compile(
    r"^(1|y|yes|t|true)$|(?<!not_)(dead|died|death|deceased|expired|verstorben|exitus|décédé)|^tod"
    r"|morgue|mortuary"
)
# The single letters are those of HL7's table 0085.
_WITHDRAWN = re.compile(
    r"^[dwx]$|withdr|error|erron|cancel|delet|invalid|reject|void|retract|rewritten|supersed|"
    r"replaced|wrong|discard|not_(done|valid|performed)|storn|gelöscht|ungültig|annul"
)
_VALID = re.compile(
    r"^([fcpar]|ok|done)?$|final|correct|amend|prelim|verif|valid|complet|result|auth|modif|"
    r"active|accept|releas|sign|confirm|review|approv|chart|finish|chang|stop|paus|gültig|freig"
)
_YES, _NO = ("1", "y", "yes", "t", "true"), ("0", "n", "no", "f", "false", "")


def status_of(cell: str, column: str = "status") -> str | None:
    """`VALID` or `WITHDRAWN`, or None if the word is unknown. A column may be a flag by its name.

    >>> status_of("Entered in error"), status_of("F"), status_of("1", "is_deleted"), status_of("7")
    ('withdrawn', 'valid', 'withdrawn', None)
    """
    key = column_key(cell)
    if key in _YES + _NO and _WITHDRAWN.search(column):
        return WITHDRAWN if key in _YES else VALID
    if key and key in _YES + _NO and re.search("valid|active", column):
        return VALID if key in _YES else WITHDRAWN
    if _WITHDRAWN.search(key) or "incorrect" in key:
        return WITHDRAWN
    return VALID if _VALID.search(key) else None


def ending_of(disposition: str) -> str:
    return DEAD if _DEAD.search(column_key(disposition)) else ALIVE
