description: A grid of every resampler at its usual settings, with one XGBoost model
grid: true
resamplers:
  none: {}
  class_weights: {}
  random_over: {}
  random_under: {}
  smote: {}
  borderline_smote: {}
  svm_smote: {}
  adasyn: {}
  near_miss: {version: [1, 2, 3]}
  tomek: {}
  enn: {}
  smote_tomek: {}
  smote_enn: {}
learners:
  xgboost: {n_estimators: 100, learning_rate: 0.1, max_depth: 5}
