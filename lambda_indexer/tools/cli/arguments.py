"""Kinds of argument that several commands take."""

import argparse


def seconds(text: str) -> float:
    if not text.strip().replace(".", "", 1).isdecimal() or not 0 < float(text) <= 3600:
        raise argparse.ArgumentTypeError(f"expected seconds, above 0 and up to 3600, not {text!r}")
    return float(text)
