"""Formatting of columns and numbers."""

from jtree.support.text import align_columns, format_number


def test_align_columns_uses_display_width():
    assert align_columns([["温度", "1"], ["e\u0301", "22"]], "<>") == ["温度   1", "e\u0301     22"]


def test_format_number_accepts_integers_beyond_float_range():
    assert [format_number(count) for count in (1234, 2**2000, 10**20 - 10**15)] == ["1,234", "1.15e+602", "1.00e+20"]
