description: SMOTETomek and SMOTEENN with XGBoost for phishing (Omari and Oukhatar, 2026)

data:
  - {data: phishing/phishing-websites.arff, name: phishing}
target: Result
positive: 1
metric: accuracy
seed: 42
rule: plain

variants:
  xgboost:
    space:
      grid: true
      learners: &xgboost {xgboost: {n_estimators: 100, max_depth: 7, learning_rate: 0.6}}
  smote-enn:
    space:
      grid: true
      resamplers: {smote_enn: {k_neighbors: 5, n_neighbors: 1, kind_sel: mode}}
      learners: *xgboost
  smote-tomek:
    space:
      grid: true
      resamplers: {smote_tomek: {k_neighbors: 5}}
      learners: *xgboost
  rarefind: {rule: tuned}  # The default search, on the same holdout.
