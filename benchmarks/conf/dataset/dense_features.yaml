_target_: graphs.generated
links: 100000
tail: 10
