"""The parts of fuzz_passes.py.

Each generator has `source(chance, name)`, which writes a function; `arguments(chance, function)`,
which makes one input for it; and `PASSES`, those that it aims at.
"""
