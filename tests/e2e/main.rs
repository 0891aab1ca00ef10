//! Tests of the real binary, with real plugins. One program, so that it links once.

#![allow(clippy::unwrap_used)]

mod authoring;
mod bad_input;
mod buckets;
mod capture;
mod commands;
mod comparisons;
mod csv;
mod csv_edges;
mod csv_forms;
mod csv_guesses;
mod csv_quoting;
mod cursors;
mod definitions;
mod deletes;
mod delta;
mod destination;
mod disks;
mod entities;
mod examples;
mod file_identity;
mod files;
mod first_loads;
mod follow;
mod formats;
mod into;
mod keys;
mod language;
mod ledger;
mod matrix;
mod model;
mod outputs;
mod parquet;
mod plugins;
mod postgres;
mod project;
mod python;
mod recovery;
mod replication;
mod schema;
mod server;
mod sizes;
mod streams;
mod strict;
mod surroundings;
