# @package _global_
defaults:
  - override /model: ranker
beside: [popularity, ra, heuristic]
metrics: [recall@20, ndcg@20, precision@20, auc, ap, mrr, hits@10, hits@20, hits@50, hits@100]
dataset:
  _target_: lp_bench.data.files.edges.load
  # A table of links (text, Excel, Parquet, .npy), a matrix, an adjacency list or a graph file.
  edges: ???
  # Columns, by name or by position from 1. Unset: by the header, else the two that name nodes.
  source: null
  target: null
  # Unset: a column called weight or, without a header, the one column of numbers. false: none.
  weight: null
  # Unset: a column that is plainly a time, which selects split=temporal. false: none.
  time: null
  # The rows that are links: COLUMN OP VALUE, as in 'rating>=4', or a list of such. all: every row.
  where: null
  # Unset: as the file declares; else true if no node is in both columns, or for users and items.
  bipartite: null
  # Whether u → v and v → u are two links. Unset: as the file declares, and else false.
  directed: null

  # A node table, (node, feature, value) rows, .npy or .npz. Unset: a graph file's node attributes.
  # false: none.
  features: null
  # table or rows.
  layout: null
  # The node table's column of names. Unset: the one that matches the edge list.
  node: null
  # Kinds of column, where the guess is wrong: number, date, category, tags, text or ignore.
  columns: {}
  # The side of a bipartite graph that the features describe: source or target.
  side: null

  # The rest is for files that could be read in two ways. The message names the one to set.
  # edges, matrix, adjacency, sif, graphml, gexf, gml, pajek or mtx.
  format: null
  # Whether the first row names the columns.
  header: null
  features_header: null
  # The sheet of an Excel workbook, by name.
  sheet: null
  features_sheet: null
  # comma, tab, semicolon, bar, space or colons.
  separator: null
  # The number of lines to skip at the top of the edge list.
  skip: null
  # Unset: UTF-8.
  encoding: null
  # point or comma, for 1,234.
  decimal: null
  # Whether the day comes first in 01/02/2024.
  dayfirst: null
