_target_: graphs.generated
# As many edges, nodes and features as ogbl-ppa.
links: 30300000
degree: 105
features: 58
