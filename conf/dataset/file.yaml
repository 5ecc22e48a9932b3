# @package _global_
defaults:
  - override /model: fusion
beside: [ra]
dataset:
  _target_: lp_bench.data.files.edges.load
  # CSV, TSV or whitespace text (also gzipped), Parquet or .npy.
  edges: ???
  # Columns, by name or by position from 1. Unset: by the header, else the first two.
  source: null
  target: null
  # Unset: a column called weight, if there is one. false: none.
  weight: null
  time: null
  # Unset: true if no node is in both columns, or if they are called user and item.
  bipartite: null

  # A node table, (node, feature, value) rows, .npy or .npz.
  features: null
  # table or rows.
  layout: null
  # The node table's column of names. Unset: the one that matches the edge list.
  node: null
  # Kinds of column, where the guess is wrong: number, date, category, text or ignore.
  columns: {}
  # For a bipartite graph whose sides share names: source or target.
  side: null

  # For files that could be read in two ways. The error message names the one to set.
  header: null
  features_header: null
  separator: null
  skip: 0
  encoding: utf-8-sig
  decimal: null
  dayfirst: null
