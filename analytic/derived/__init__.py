"""From any log density to its posterior, with a measured error.

`solve` is the way in. docs/derive.md describes the methods, and docs/design.md how to add one.

The words used throughout: an *entry* is one number of the model's flat vector. *Inner* entries are
integrated out given the rest, and the rest are *outer*. A *state* is one combination of values of
the discrete entries. A *rule* is a set of weighted outer points, its *nodes*, as in quadrature.
"""
