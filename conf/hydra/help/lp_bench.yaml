app_name: lp_bench
header: ""
footer: ""
template: |
  lp_bench trains and evaluates link predictors, and recommends new links.

    python -m lp_bench model=sgcn dataset=pubmed
    python -m lp_bench model=llp dataset=cora split=cold_start runs=5
    python -m lp_bench -m dataset=cora,pubmed model=gcn,sgcn,utgcn layers=1,2
    python -m lp_bench dataset.edges=edges.csv dataset.features=nodes.csv

  Commands, each with its own --help: predict, export, evaluate, report, dashboard

  Choices
  $APP_CONFIG_GROUPS
  Settings, changed with KEY=VALUE. Add a choice, as in model=llp --help, to see its settings.
  $CONFIG
  --config-dir DIR adds your own models and datasets. --hydra-help lists Hydra's flags.
