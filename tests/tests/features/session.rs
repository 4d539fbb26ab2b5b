//! Ticks, hosting, leaving, limits, and where features meet.

mod bounds;
mod clocks;
mod corners;
mod crowds;
mod hosting;
mod leaving;
mod logs;
mod rates;
mod roster;
mod seams;
mod ticks;
mod turmoil;
