_target_: lp_bench.models.Fusion
# The head's width, its peak learning rate, and its training.
hidden: 64
lr: 0.01
epochs: 4
batch_size: 1024
# The most hidden edges to learn from.
examples: 32000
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
  - component_size
  - same_component
  - common_neighbours
  - walks
  - {name: low_rank, rank: 32, only_if_large: true}
  - {name: feature_cosine, form: tf_idf}
  - {name: feature_cosine, form: principal}
  - {name: feature_cosine, form: aligned}
  - {name: feature_cosine, form: whitened}
  - {name: feature_cosine, form: varying}
  - {name: propagated_cosines, form: tf_idf, depths: [[1, 1], [2, 2], [0, 1], [0, 2]]}
  - {name: propagated_cosines, form: principal, depths: [[1, 1], [2, 2], [4, 4], [0, 1], [0, 2], [1, 4]]}
  - {name: propagated_cosines, form: aligned, depths: [[1, 1], [2, 2], [4, 4], [8, 8], [0, 1], [0, 2], [1, 4]]}
  - {name: propagated_cosines, form: whitened, depths: [[1, 1], [2, 2], [0, 1]]}
  - {name: propagated_cosines, form: varying, depths: [[1, 1], [2, 2], [0, 1], [0, 2]]}
  - standing_out
  - closest_neighbours
  - crowding
  - neighbourhood_crowding
  - aligned_length
  - predicted_degree
  - neighbourhood_coherence
  - likeness_to_neighbours
  - directed_degrees
  - reverse_link
  - two_step_paths
  - {name: sources_and_targets, of: similar_nodes}
  - {name: sources_and_targets, of: low_rank}
  - activity
  - contacts
  - decayed_neighbours
  - decayed_similar_nodes
