"""The model that sentinel uses until it is given another, and a sample of the rows that it learnt from."""

from pathlib import Path

MODEL = Path(__file__).with_name("starter.model")
SEEDS = Path(__file__).with_name("seeds.parquet")
