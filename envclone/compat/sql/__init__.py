"""A consumer's SQL queries against a producer's DDL or migrations."""
