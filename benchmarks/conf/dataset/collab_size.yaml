_target_: graphs.generated
# As many edges, nodes and features as ogbl-collab.
links: 1200000
