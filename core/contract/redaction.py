"""Keeps the credentials in a data source out of logs and output files."""

from __future__ import annotations

import re
from urllib.parse import unquote

_USER_IN_URL = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"((?:://|/vsi\w+)[^\s?]*)\?[^\s'\"]*")
_SETTING = re.compile(
    r"(?i)(?<![^\s&|,;:])(password|pwd|user(?:name|pwd)?|token|api_?key|authcfg|http-header:[\w-]+)=('[^']*'|[^\s&]*)"
)
_ENCODED_URL = re.compile(r"(?i)\w+%3A(?:%2F|/){2}\S*")


def redact(text: str) -> str:
    """Drop user names, passwords and whole query strings, since a token can go by any name."""
    text = _ENCODED_URL.sub(lambda match: unquote(match.group()), text)
    return _SETTING.sub(r"\1=***", _QUERY.sub(r"\1", _USER_IN_URL.sub("", text)))
