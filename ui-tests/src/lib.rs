//! Holds no code: the cases are under `tests/`.
