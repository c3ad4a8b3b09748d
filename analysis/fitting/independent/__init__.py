"""The method of Sharp, Dolan and Eldar: an independent distribution for each of a model's own parameters.

From the bottom up: family, group, averaging, method.
"""
