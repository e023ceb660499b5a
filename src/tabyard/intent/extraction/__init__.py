"""Fills a JSON Schema from the page model, by rules alone."""

from tabyard.intent.extraction.extractor import extract_from
from tabyard.intent.extraction.model import Extraction
from tabyard.intent.extraction.schema import Shape, parse_schema
from tabyard.intent.extraction.values import Unreadable, convert

__all__ = ["Extraction", "Shape", "Unreadable", "convert", "extract_from", "parse_schema"]
