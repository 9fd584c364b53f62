"""The text as a list of tokens, with a cursor.

A token is a plain string. Columns are not stored: when there is an error to report, that one line
is scanned again.
"""

from __future__ import annotations

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise

from compilerkit.errors import SourceError
from compilerkit.ir.names import quoted, unescape

TOKEN = re.compile(
    r"""
      [%@$!c]?"[^"]*":?        # a string, a quoted name or a quoted label
    | [%@!\#^]?[-\w$.+\\]+:?   # a word, a number, a name or a label
    | ;.*                      # a comment
    | \S                       # punctuation, or a stray character
    """,
    re.VERBOSE | re.ASCII,
)
END = "<end>"
CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Tokens:
    """A cursor over the tokens of one file."""

    def __init__(self, text: str, file: str) -> None:
        self.file = file
        self.lines = re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff")).split("\n")
        self.tokens: list[str] = []
        self._first_of_line: list[int] = []
        tokens, split = self.tokens, cache(TOKEN.findall)
        for line in self.lines:
            self._first_of_line.append(len(tokens))
            if (code := line.strip(" \t")).startswith("***"):  # the banner of LLVM's -print-after
                continue
            if '"' in code:
                found = split(code)
                tokens += found[:-1] if found[-1][0] == ";" else found
            else:  # no token has a space in it, so go by words: most have been seen before
                for word in code.partition(";")[0].rstrip(" ").split(" "):
                    tokens += split(word)
        # From the first token of each line to the first of the next.
        self.line_ends = dict(pairwise([*self._first_of_line, len(self.tokens), len(self.tokens)]))
        self.tokens += [END] * 5  # enough for any look ahead
        self.at = 0

    def find(self, token: str, start: int) -> int:
        """Where the next such token is; or the end of the text, if there is none."""
        try:
            return self.tokens.index(token, start)
        except ValueError:
            return len(self.tokens)

    def peek(self, ahead: int = 0) -> str:
        return self.tokens[self.at + ahead]

    def take(self) -> str:
        token = self.tokens[self.at]
        if token is END:
            raise self.error("the text ends too soon")
        self.at += 1
        return token

    def accept(self, token: str) -> bool:
        """Step over `token` if it is next."""
        found = self.tokens[self.at] == token
        self.at += found
        return found

    def expect(self, *tokens: str) -> None:
        for token in tokens:
            if self.tokens[self.at] != token:
                raise self.expected(f"'{token}'")
            self.at += 1

    def number(self) -> int:
        token = self.peek()
        if not (token.isascii() and token.isdigit() and len(token) <= 20):
            raise self.expected("a number")
        return int(self.take())

    def string(self) -> str:
        """The text between the quotes, escapes and all."""
        if len(self.peek()) < 2 or not self.peek()[0] == self.peek()[-1] == '"':
            raise self.expected("a string in double quotes")
        return self.take()[1:-1]

    def items(self, closer: str) -> Iterator[None]:
        """Stop at each item of a comma-separated list, then step over `closer`."""
        if self.accept(closer):
            return
        yield
        while not self.accept(closer):
            if not self.accept(","):
                raise self.expected(f"',' or '{closer}'")
            yield

    @property
    def at_line_start(self) -> bool:
        return self.at in self.line_ends

    def group(self) -> list[str]:
        """The next token or, if it opens a bracket, everything up to the matching one."""
        start = self.at
        waiting: list[str] = []
        while True:
            if self.peek() is END and waiting:
                raise self.error(f"this '{self.tokens[start]}' is never closed", start)
            if self.peek() in (")", "]", "}", ">") and [self.peek()] != waiting[-1:]:
                raise self.expected(f"'{waiting[-1]}'" if waiting else "something else")
            token = self.take()
            if token in CLOSERS:
                waiting.append(CLOSERS[token])
            elif waiting and token == waiting[-1]:
                waiting.pop()
            if not waiting:
                return self.tokens[start : self.at]

    def rest_of_line(self, stop: str = END) -> list[str]:
        """The tokens up to `stop` or the end of the line. An open bracket holds the line open."""
        found: list[str] = []
        while not self.at_line_start and self.peek() != stop:
            found += self.group()
        return found

    def error(self, reason: str, at: int | None = None) -> SourceError:
        """An error at the token with this index, by default the next one."""
        at = self.at if at is None else at
        past_end = self.tokens[at] is END
        if past_end:
            at = self.tokens.index(END) - 1
        if at < 0:
            return SourceError(reason, self.file, 1, 1, self.lines[0])
        line = bisect_right(self._first_of_line, at) - 1
        token = list(TOKEN.finditer(self.lines[line]))[at - self._first_of_line[line]]
        column = token.end() if past_end else token.start()
        return SourceError(reason, self.file, line + 1, column + 1, self.lines[line])

    def expected(self, what: str, hint: str = "") -> SourceError:
        token = self.peek()
        if token == "\x1b":
            return self.error("found a terminal's colour code; save the IR without colours")
        if not (token.isascii() and token.isprintable()) and len(token) == 1:
            name = unicodedata.name(token, "control character").lower()
            advice = "put the name in quotes" if token.isalpha() else "retype it as plain ASCII"
            return self.error(f"found a {name} (U+{ord(token):04X}); {advice}")
        found = "the end of the text" if token is END else f"'{token[:40]}'"
        return self.error(f"expected {what}, found {found}{hint}")


def spell(tokens: Iterable[str]) -> str:
    """Tokens as text again, spaced the way LLVM spaces them."""
    text: list[str] = []
    previous = "("
    for token in tokens:
        tight = previous in ("(", "[", "{", "<", "!", "=") or token in ("(", ")", "]", "}", ">")
        text.append(token if tight or token in (",", "=", "*") else f" {token}")
        previous = token
    return "".join(text)


def name_of(token: str) -> str:
    """A name without its sigil or colon. Of the ways to quote one name, this picks one."""
    name = token[:-1] if token[-1] == ":" else token[1:]
    return quoted(unescape(name[1:-1])) if name[:1] == '"' else name
