"""A wheel index that runs on an S3 bucket."""

__version__ = "0.3.0"
