_target_: lp_bench.models.Ranker
# The head's width, its peak learning rate, and its training.
hidden: 64
lr: 0.01
epochs: 5
batch_size: 2048
monitor: ndcg@20
# The most hidden edges to learn from.
examples: 128000
# Learn nothing and score by walks, as on a graph that is too small to train on.
heuristic: false
# Groups of views to leave out, for ablations.
without: []
# More views, such as your own, by name or as {name: NAME, SETTING: VALUE}.
extra_views: []
# The end of a pair that the views take first: that of lower `degree`, or its bipartite `side`.
first_end: side
# Those that do not apply to a graph are left out.
views:
  - degree
  - neighbour_degree
  - neighbour_share
  - weighted_degree
  - clustering
  - common_neighbours
  - similar_nodes
  - {name: similar_nodes, discount: 1.0}
  - regression
  - low_rank
  - {name: low_rank, rank: 32, weighted: true}
  - {name: feature_cosine, form: tf_idf}
  - {name: feature_cosine, form: principal}
  - {name: feature_cosine, form: aligned}
  - {name: feature_cosine, form: whitened}
  - {name: smoothed_cosines, form: principal, depths: [[1, 1], [3, 3], [0, 1]]}
  - {name: smoothed_cosines, form: aligned, depths: [[3, 3], [0, 2]]}
  - {name: word_cosines, depths: [[0, 1], [1, 1], [0, 2]]}
  - standing_out
  - crowding
  - neighbourhood_crowding
  - aligned_length
  - predicted_degree
  - neighbourhood_coherence
  - likeness_to_neighbours
  - directed_degrees
  - reverse_link
  - levels
  - two_step_paths
  - {name: sources_and_targets, of: similar_nodes}
  - {name: sources_and_targets, of: low_rank}
  - activity
  - contacts
  - decayed_neighbours
  - decayed_similar_nodes
