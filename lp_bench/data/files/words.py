"""The words that people put at the head of a column, and what each says about it."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SOURCE = _words("source src from fromnode sourcenode head")
TARGET = _words("target dst dest destination to tonode targetnode tail")
#: The two ends of a link between nodes of one kind, with the surest names first.
END_PAIRS = (
    (SOURCE, TARGET),
    (SOURCE | _words("sender origin"), TARGET | _words("recipient receiver")),
    (_words("subject"), _words("object")),
    (_words("follower"), _words("followee followed following")),
    (_words("citing"), _words("cited")),
    (_words("caller"), _words("callee")),
    (_words("parent"), _words("child")),
)
#: Titles of a source that say that its links have a direction.
SENDER = _words("from fromnode sender origin follower citing caller payer")
#: What tells the two ends apart in names like `drug_1` and `drug_2`, or `from_user` and `to_user`.
END_MARKS = (
    (SOURCE, TARGET),
    *(({first}, {second}) for first, second in ("12", "01", "ab", "xy", "uv", "ij", "st", "ht")),
    ({"left"}, {"right"}),
    ({"start"}, {"end"}),
)
#: Roles that one node has for another of its own kind.
PEER = _words(
    "friend neighbor neighbour follower followee followed following follows parent child boss "
    "manager partner contact peer other sender recipient receiver citing cited reference coauthor "
    "trustor trustee rater ratee caller callee node vertex"
)

USER = _words("user customer reviewer")
ITEM = _words("item product movie book track artist")
#: People and the things that they make or use, which are two kinds of node.
PERSON = USER | _words("author actor buyer client member student patient visitor reader player")
THING = ITEM | _words(
    "paper article film song album game video course business venue sku isbn asin"
)
#: Other kinds of node.
ENTITY = _words("drug compound disease gene protein company person entity account order invoice")
KIND = PERSON | THING | ENTITY | SOURCE | TARGET | PEER
NODE = USER | ITEM | {"", "node", "name", "vertex"}
IDENTIFIER = _words("id ids no nr number code key idx index name")
ROW_NUMBER = {"", "index", "edge", "row", "unnamed0"}

WEIGHT = _words("weight")
TIME = _words("time timestamp date datetime ts unixtime unixts epoch year")
#: These count either from the start of a log, or round and round like the days of a week.
PERIOD = _words("t day week month step timestep snapshot period round season since")
#: A date with one of these words belongs to a node, and seldom says when a link formed.
NODE_EVENT = _words("birth dob release released signup joined registration registered founded")
LABEL = _words("label sign y class polarity")
SIGNED = LABEL | _words("weight rating score vote trust value sentiment correlation effect")
AMOUNT = SIGNED | _words("count quantity amount price strength distance duration")
RELATION = _words("relation relationship rel predicate type interaction kind label")
FEATURE = _words("feature featurename attribute key tag word")

_HEADER = SOURCE | TARGET | NODE | WEIGHT | _words("time date feature")
_WIDER_HEADER = _HEADER | PEER | PERSON | THING | ENTITY | TIME | AMOUNT | RELATION
#: RecBole writes a column's type after its name.
_TYPE = re.compile(r":(token|float)(_seq)?$")


def stem(name: object) -> str:
    """A name without case, punctuation or a final "id": `User ID` and `userId` are both `user`."""
    return re.sub(r"[\W_]", "", _TYPE.sub("", str(name)).casefold()).removesuffix("id")


def parts(name: str) -> list[str]:
    """The lower-case words of a name: `fromUser_1` has from, user and 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _TYPE.sub("", name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def last_word(name: str) -> str:
    return "".join(parts(name)[-1:])


def is_header_word(cell: str) -> bool:
    """Whether a cell is a word that heads a column far more often than it names a node."""
    return bool(re.search(r"[^\W\d_]", cell)) and stem(cell) in _HEADER


def may_be_header_word(cell: str) -> bool:
    """Like `is_header_word`, with weaker words and with numbered ones such as `node1`."""
    unnumbered = re.sub(r"[12]$", "", cell)
    if not re.search(r"[^\W\d_]", unnumbered):
        return False
    return stem(unnumbered) in _WIDER_HEADER - {"y"} or parts(unnumbered)[-1] == "id"


def are_paired(first: str, second: str) -> bool:
    """Whether two names differ only in a mark of the first end and one of the second."""
    ours = parts(first)
    theirs = parts(second)
    if len(ours) != len(theirs):
        return False
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b]
    if len(differing) != 1:
        return False
    our_mark, their_mark = differing[0]
    return any(our_mark in firsts and their_mark in seconds for firsts, seconds in END_MARKS)
