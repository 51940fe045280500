"""The tokenizer of the text formats. It parses sequences of numbers without creating a Python object for each."""

import re

import numpy as np

from jtree.formats.parsing.errors import ParseError, format_excerpt
from jtree.formats.limits import MAX_DEPTH

cimport cython
cimport numpy as cnp
from cpython.conversion cimport PyOS_string_to_double
from libc.float cimport LDBL_EPSILON
from libc.stdint cimport uint64_t
from libc.string cimport strstr

cnp.import_array()

STRING_PATTERN = r'"(?:[^"\\]|\\[\s\S])*+"'

cdef enum:
    WORD, WHITESPACE, PUNCTUATION, COMMENT, SLASH, END

cdef Py_ssize_t MAX_BRACKET_DEPTH = MAX_DEPTH
cdef double[23] POWERS_OF_TEN = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
]


cdef inline bint is_digit(unsigned char byte) noexcept:
    return c'0' <= byte <= c'9'


cdef inline bint try_scale(uint64_t mantissa, Py_ssize_t scale, double *value) noexcept:
    """Store mantissa * 10^scale in `value`, and return whether it is certain to be correctly rounded."""
    cdef long double quotient
    if not -44 <= scale <= 0:
        return False
    if mantissa <= <uint64_t>1 << 53 and scale >= -22:  # both operands are exact
        value[0] = <double>mantissa / POWERS_OF_TEN[-scale]
        return True
    quotient = <long double>mantissa / (<long double>POWERS_OF_TEN[-scale // 2] * POWERS_OF_TEN[(1 - scale) // 2])
    value[0] = <double>(quotient * (1 + 4 * LDBL_EPSILON))
    return value[0] == <double>(quotient * (1 - 4 * LDBL_EPSILON))


cdef const unsigned char *parse_number(const unsigned char *start, double *value) except NULL:
    """Parse a decimal number, correctly rounded in any locale. Return its end, which is `start` if there is none."""
    cdef const unsigned char *pointer = start + (start[0] == c'-' or start[0] == c'+')
    cdef const unsigned char *exponent_end
    cdef char *strtod_end
    cdef uint64_t mantissa = 0
    cdef Py_ssize_t digit_count = 0, scale = 0, exponent = 0
    cdef bint overflow = False
    while is_digit(pointer[0]):
        overflow |= mantissa >> 60 != 0
        mantissa = mantissa * 10 + (pointer[0] - c'0')
        digit_count += 1
        pointer += 1
    if pointer[0] == c'.':
        pointer += 1
        while is_digit(pointer[0]):
            overflow |= mantissa >> 60 != 0
            mantissa = mantissa * 10 + (pointer[0] - c'0')
            digit_count += 1
            scale -= 1
            pointer += 1
    if not digit_count:
        return start
    if pointer[0] == c'e' or pointer[0] == c'E':
        exponent_end = pointer + 1 + (pointer[1] == c'-' or pointer[1] == c'+')
        if is_digit(exponent_end[0]):
            while is_digit(exponent_end[0]):
                overflow |= exponent > 1000
                exponent = 0 if overflow else exponent * 10 + (exponent_end[0] - c'0')
                exponent_end += 1
            scale += -exponent if pointer[1] == c'-' else exponent
            pointer = exponent_end
    if overflow or not try_scale(mantissa, scale, value):
        value[0] = PyOS_string_to_double(<const char *>start, &strtod_end, NULL)
    elif start[0] == c'-':
        value[0] = -value[0]
    return pointer


cdef const unsigned char *find_string_end(const unsigned char *pointer, bint single_line) noexcept:
    """Return the address after the quote that closes the one at `pointer`, or NULL."""
    pointer += 1
    while pointer[0] != c'"':
        if not pointer[0] or (single_line and pointer[0] == c'\n'):
            return NULL
        pointer += 2 if pointer[0] == c'\\' and pointer[1] else 1
    return pointer + 1


def _decode_escape(match):
    return {"n": "\n", "r": "\r"}.get(match[1], match[1] or "")


def unquote_string(str token):
    """Return the content of a quoted string. A backslash at the end of a line continues the string."""
    text = token[1:len(token) - 1]
    if "\\" not in text:
        return text
    return re.sub(r'\\(?:(["\\nr])|\n[ \t]*)', _decode_escape, text)


@cython.no_gc  # it references only strings, and a parser keeps one copy for each table
cdef class Scanner:
    """A cursor over words, quoted strings and the one-character tokens in `punctuation`.

    `comment_prefix` is the character that starts a comment; "/" stands for both // and /* */.
    """

    def __init__(self, str text, str punctuation="", str comment_prefix="", Py_ssize_t line=1):
        self.data = text.encode("utf-8", "surrogatepass")  # undecodable bytes arrive as lone surrogates
        self.byte_classes[0] = END
        for character in " \t\n\r\f\v\x1a":  # DOS editors end a file with the last of these
            self.byte_classes[ord(character)] = WHITESPACE
        for character in punctuation + '"':
            self.byte_classes[ord(character)] = PUNCTUATION
        if comment_prefix:
            self.byte_classes[ord(comment_prefix)] = SLASH if comment_prefix == "/" else COMMENT
        self.cursor = self.data
        self.line = line
        self.skip_whitespace()

    cdef void advance(self, const unsigned char *target) noexcept:
        while self.cursor < target:
            self.line += self.cursor[0] == c'\n'
            self.cursor += 1
        self.skip_whitespace()

    cdef void skip_whitespace(self) noexcept:
        cdef const unsigned char *pointer = self.cursor
        cdef const unsigned char *closing
        cdef unsigned char byte_class
        while True:
            byte_class = self.byte_classes[pointer[0]]
            if byte_class == WHITESPACE:
                self.line += pointer[0] == c'\n'
                pointer += 1
            elif byte_class == COMMENT or (byte_class == SLASH and pointer[1] == c'/'):
                while pointer[0] and pointer[0] != c'\n':
                    pointer += 1
            elif byte_class == SLASH and pointer[1] == c'*':
                closing = <const unsigned char *>strstr(<const char *>pointer + 2, "*/")
                if closing == NULL:
                    break  # find_token_end reports it
                while pointer < closing + 2:
                    self.line += pointer[0] == c'\n'
                    pointer += 1
            elif pointer[0] == 0xC2 and pointer[1] == 0xA0:  # a no-break space, as in text pasted from the web
                pointer += 2
            else:
                break
        self.cursor = pointer

    cdef bint is_word_end(self, const unsigned char *pointer) noexcept:
        if self.byte_classes[pointer[0]] == SLASH:
            return pointer[1] == c'/' or pointer[1] == c'*'
        return self.byte_classes[pointer[0]] != WORD or (pointer[0] == 0xC2 and pointer[1] == 0xA0)

    cdef const unsigned char *find_token_end(self) except NULL:
        cdef const unsigned char *pointer = self.cursor
        if pointer[0] == c'"':
            pointer = find_string_end(pointer, False)
            if pointer == NULL:
                raise self.build_error("A string is never closed; the file may be truncated")
            return pointer
        if self.byte_classes[pointer[0]] == PUNCTUATION:
            return pointer + 1
        while not self.is_word_end(pointer):
            pointer += 1
        if pointer == self.cursor and pointer[0]:
            raise self.build_error("A comment is never closed; the file may be truncated")
        return pointer

    cdef int accept_number(self, double *value) except -1:
        """Consume a number if one is next, and return whether it was."""
        cdef const unsigned char *end = parse_number(self.cursor, value)
        if end == self.cursor or not self.is_word_end(end):
            return False
        self.cursor = end
        self.skip_whitespace()
        return True

    cdef Py_ssize_t increment_depth(self, Py_ssize_t depth) except -1:
        if depth >= MAX_BRACKET_DEPTH:
            raise self.build_error(f"Brackets are nested deeper than the limit of {MAX_DEPTH}")
        return depth + 1

    def build_error(self, str cause, Py_ssize_t line=0):
        """Return an error that names `variable_name`. `line` defaults to the current line."""
        context = "" if self.variable_name is None else f" (variable {self.variable_name!r})"
        return ParseError(f"{cause}{context}.", line or self.line)

    def build_token_error(self, str expected):
        """Return the error for a next token that is not `expected`."""
        if not self.cursor[0]:
            return self.build_error(f"The text ends where {expected} should follow; the file may be truncated")
        return self.build_error(f"Expected {expected}, but found {format_excerpt(self.peek())}")

    def peek(self):
        """Return the next token verbatim without consuming it, or "" at the end."""
        return decode_range(self.cursor, self.find_token_end())

    def accept(self, str token):
        """Consume `token`, ignoring case, if it is next. Return whether it was."""
        cdef const unsigned char *end = self.find_token_end()
        cdef Py_ssize_t index
        cdef unsigned char byte
        if end - self.cursor != len(token):
            return False
        for index in range(len(token)):
            byte = self.cursor[index]
            if (byte + 32 if c'A' <= byte <= c'Z' else byte) != <Py_UCS4>token[index]:
                return False
        self.advance(end)
        return True

    def expect(self, str token):
        if not self.accept(token):
            raise self.build_token_error(repr(token))

    cpdef str read_name(self, str expected="a name"):
        """Consume a word or the content of a string."""
        if not self.cursor[0] or (self.byte_classes[self.cursor[0]] == PUNCTUATION and self.cursor[0] != c'"'):
            raise self.build_token_error(expected)
        cdef const unsigned char *end = self.find_token_end()
        token = decode_range(self.cursor, end)
        if self.cursor[0] == c'"':
            token = unquote_string(token)
        self.advance(end)
        return token

    cpdef Py_ssize_t read_integer(self, str expected) except -1:
        """Consume a non-negative integer of at most 18 digits."""
        cdef const unsigned char *pointer = self.cursor
        cdef Py_ssize_t value = 0
        while is_digit(pointer[0]) and pointer - self.cursor < 18:
            value = value * 10 + (pointer[0] - c'0')
            pointer += 1
        if pointer == self.cursor or not self.is_word_end(pointer):
            raise self.build_token_error(expected)
        self.cursor = pointer
        self.skip_whitespace()
        return value

    def read_numbers(self, bint nested=False):
        """Consume a sequence of numbers, with or without commas. If `nested`, parentheses may group them."""
        cdef Py_ssize_t count = 0, depth = 0, capacity = 64
        cdef cnp.ndarray values = np.empty(capacity)
        while True:
            if self.accept_number(<double *>cnp.PyArray_DATA(values) + count):
                count += 1
                if count == capacity:
                    capacity *= 2
                    values = np.concatenate((values, values))
                continue
            if nested and self.cursor[0] == c'(':
                depth = self.increment_depth(depth)
            elif depth and self.cursor[0] == c')':
                depth -= 1
            elif self.cursor[0] != c',':
                break
            self.advance(self.cursor + 1)
        if depth or self.byte_classes[self.cursor[0]] == WORD:
            raise self.build_token_error("a number or ')'" if depth else "a number")
        return values[:count]

    def read_words(self):
        """Consume one name, or names between commas in nested parentheses. An omitted entry gives ""."""
        cdef list words = []
        cdef Py_ssize_t depth = 0
        cdef unsigned char byte, previous = 0
        while depth or not previous:
            byte = self.cursor[0]
            if byte == c'(':
                depth = self.increment_depth(depth)
            elif depth and byte == c')':
                depth -= 1
            elif not depth or byte != c',':
                words.append(self.read_name("a value or ')'" if depth else "a value"))
                previous = byte
                continue
            elif previous == c'(' or previous == c',':
                words.append("")
            previous = byte
            self.advance(self.cursor + 1)
        return words

    def read_until(self, str delimiter):
        """Consume the text through `delimiter`, and return it without comments. Spaces within a line are kept."""
        cdef unsigned char delimiter_byte = ord(delimiter)
        cdef const unsigned char *start = self.cursor
        cdef const unsigned char *end = start
        cdef const unsigned char *pointer
        pieces = []
        while self.cursor[0] != delimiter_byte:
            if not self.cursor[0] or self.cursor[0] == c'{' or self.cursor[0] == c'}':
                raise self.build_token_error(repr(delimiter))
            pointer = end
            while pointer < self.cursor and pointer[0] == c' ':
                pointer += 1
            if pointer < self.cursor:
                pieces.append(decode_range(start, end))
                start = self.cursor
            end = self.find_token_end()
            self.advance(end)
        self.advance(self.cursor + 1)
        pieces.append(decode_range(start, end))
        return " ".join(pieces)

    def read_statement(self):
        """Consume free text up to a semicolon, the end of the line, or the brace that closes the block."""
        cdef const unsigned char *start = self.cursor
        cdef const unsigned char *pointer = start
        cdef const unsigned char *closing
        cdef Py_ssize_t depth = 0
        cdef bint are_quotes_paired = True
        while pointer[0] and pointer[0] != c'\n' and (depth or (pointer[0] != c';' and pointer[0] != c'}')):
            if pointer[0] == c'"' and are_quotes_paired:
                closing = find_string_end(pointer, True)
                if closing == NULL:  # only a string that makes up the end of the statement may span lines
                    closing = find_string_end(pointer, False)
                    if closing != NULL and pointer != start and closing[closing[0] == c' '] != c';':
                        closing = NULL
                are_quotes_paired = closing != NULL
                pointer = closing if are_quotes_paired else pointer + 1
            else:
                depth += (pointer[0] == c'{') - (pointer[0] == c'}')
                pointer += 2 if pointer[0] == c'\\' and (pointer[1] == c'"' or pointer[1] == c'\\') else 1
        self.advance(pointer)
        return decode_range(start, pointer)

    def skip_block(self):
        """Skip the rest of a block, with its closing brace."""
        cdef Py_ssize_t depth = 1
        cdef const unsigned char *pointer
        while depth:
            pointer = self.cursor
            while pointer[0] not in b'"{}' and self.byte_classes[pointer[0]] <= PUNCTUATION:
                self.line += pointer[0] == c'\n'
                pointer += 1
            self.cursor = pointer
            self.skip_whitespace()
            if not self.cursor[0]:
                raise self.build_token_error("'}'")
            if self.cursor[0] == c'{':
                depth = self.increment_depth(depth)
            elif self.cursor[0] == c'}':
                depth -= 1
            self.advance(self.find_token_end())

    def skip_value(self):
        """Skip a field's value, up to its semicolon or the end of its block. Return the number of its words."""
        cdef Py_ssize_t depth = 0, word_count = 0
        cdef unsigned char byte = self.cursor[0]
        while depth or (byte != c';' and byte != c'}'):
            # A missing semicolon must not hide the next field.
            if not byte or (not depth and (byte == c')' or byte == c'=')):
                raise self.build_token_error("')'" if depth else "';'")
            if byte == c'(' or byte == c'{':
                depth = self.increment_depth(depth)
            elif byte == c')' or byte == c'}':
                depth -= 1
            word_count += byte == c'"' or (self.byte_classes[byte] != PUNCTUATION and byte != c',')
            self.advance(self.find_token_end())
            byte = self.cursor[0]
        return word_count

    def read_value(self):
        """Consume what `skip_value` does, and return its text with any comments."""
        cdef const unsigned char *start = self.cursor
        self.skip_value()
        return decode_range(start, self.cursor)

    def copy(self):
        """Return an independent scanner at the same offset."""
        cdef Scanner scanner = Scanner.__new__(Scanner)
        scanner.data = self.data
        scanner.cursor = self.cursor
        scanner.line = self.line
        scanner.variable_name = self.variable_name
        scanner.byte_classes = self.byte_classes
        return scanner
