"""Timings. From the project's root: python -m benchmarks --help"""
