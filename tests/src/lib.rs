//! Games and helpers that the tests share.
