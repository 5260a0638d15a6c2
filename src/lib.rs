//! Scores monotone lattice models in place.
#![no_std]
