"""Exact answers to one question: does the distribution of this word depend on a secret?"""
