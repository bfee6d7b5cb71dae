"""The evaluate stage: a model's scores, its answers, its pictures and its verdict."""
