app_name: lp_bench
header: ""
footer: ""
template: |
  lp_bench trains and evaluates link predictors.

    python -m lp_bench model=sgcn dataset=pubmed
    python -m lp_bench model=gcn dataset=cora runs=5 layers=2
    python -m lp_bench -m dataset=cora,citeseer model=gcn,sgcn,utgcn

  Choices
  $APP_CONFIG_GROUPS
  Settings, changed with KEY=VALUE
  $CONFIG
  --config-dir DIR adds your own models and datasets. --hydra-help lists Hydra's flags.
