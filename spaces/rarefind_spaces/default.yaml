description: Every built-in resampler and learner

prepare:
  scale: [power, standard]

# Resampling parameters are discrete, so that trials share resampled folds.
resamplers:
  none: {}
  class_weights:
    power: [0.25, 0.5, 0.75, 1.0]
  random_over:
    ratio: &ratios [0.01, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.75, 1.0]
  random_under:
    ratio: *ratios
  smote:
    ratio: *ratios
    k_neighbors: &neighbours [1, 3, 5, 9]
  borderline_smote:
    ratio: *ratios
    k_neighbors: *neighbours
    m_neighbors: [5, 10, 20]
    kind: [borderline-1, borderline-2]
  svm_smote:
    ratio: *ratios
    k_neighbors: *neighbours
    m_neighbors: [5, 10, 20]
    out_step: [0.25, 0.5]
  adasyn:
    ratio: *ratios
    k_neighbors: *neighbours
  near_miss:
    ratio: *ratios
    version: [1, 2, 3]
    n_neighbors: [1, 3, 5]
    n_neighbors_ver3: {choices: [3, 7], when: {version: 3}}
  tomek: {}
  enn:
    n_neighbors: [1, 3, 5]
    kind_sel: [mode, all]
  smote_tomek:
    ratio: *ratios
    k_neighbors: *neighbours
  smote_enn:
    ratio: *ratios
    k_neighbors: *neighbours
    n_neighbors: [1, 3, 5]
    kind_sel: [mode, all]

learners:
  xgboost:
    n_estimators: {low: 30, high: 800, log: true}
    learning_rate: {low: 0.015, high: 0.4, log: true}
    grow_policy: [depthwise, lossguide]
    max_depth: {low: 2, high: 10}
    max_leaves: {low: 4, high: 128, log: true, when: {grow_policy: lossguide}}
    min_child_weight: {low: 0.05, high: 30.0, log: true}
    subsample: {low: 0.5, high: 1.0}
    colsample_bytree: {low: 0.3, high: 1.0}
    colsample_bynode: {low: 0.3, high: 1.0}
    gamma: {low: 0.0001, high: 3.0, log: true}
    reg_alpha: {low: 0.0001, high: 3.0, log: true}
    reg_lambda: {low: 0.03, high: 50.0, log: true}
    max_delta_step: [0, 1, 5]
    max_bin: [64, 256]
    input: [one_hot, native]
    early_stopping_rounds: &patience [0, 40]
  lightgbm:
    n_estimators: {low: 60, high: 1000, log: true}
    learning_rate: {low: 0.01, high: 0.2, log: true}
    num_leaves: {low: 4, high: 128, log: true}
    min_child_samples: {low: 3, high: 150, log: true}
    subsample: {low: 0.5, high: 1.0}
    colsample_bytree: {low: 0.2, high: 1.0}
    reg_lambda: {low: 0.1, high: 50.0, log: true}
    extra_trees: [false, true]
    input: [native, one_hot]
    cat_smooth: {choices: [50.0, 10.0], when: {input: native}}
    max_cat_to_onehot: {choices: [32, 4], when: {input: native}}
    early_stopping_rounds: *patience
  catboost:
    n_estimators: {low: 80, high: 1000, log: true}
    learning_rate: {low: 0.02, high: 0.2, log: true}
    depth: {low: 3, high: 8}
    l2_leaf_reg: {low: 1.0, high: 30.0, log: true}
    random_strength: {low: 0.1, high: 3.0, log: true}
    colsample_bylevel: {low: 0.2, high: 1.0}
    border_count: [128, 254]
    one_hot_max_size: [32, 4]
    max_ctr_complexity: [1, 2]
    early_stopping_rounds: *patience
  random_forest:
    n_estimators: &trees [60, 100, 200]
    max_features: &features {low: 0.08, high: 0.9, log: true}
    min_samples_leaf: &leaf {low: 1, high: 30, log: true}
    criterion: &criterion [gini, entropy]
  extra_trees:
    n_estimators: *trees
    max_features: *features
    min_samples_leaf: *leaf
    criterion: *criterion
  balanced_random_forest:
    n_estimators: *trees
    max_features: *features
    min_samples_leaf: *leaf
  decision_tree:
    max_depth: {low: 2, high: 24, log: true}
    min_samples_leaf: *leaf
    criterion: *criterion
  gradient_boosting:
    max_iter: {low: 30, high: 300, log: true}
    learning_rate: {low: 0.02, high: 0.3, log: true}
    max_leaf_nodes: {low: 4, high: 64, log: true}
    min_samples_leaf: {low: 2, high: 60, log: true}
    l2_regularization: {low: 0.1, high: 30.0, log: true}
    max_features: {low: 0.3, high: 1.0}
  logistic_regression:
    C: {low: 0.002, high: 300.0, log: true}
  discriminant:
    pooling: [1.0, 0.3, 0.03]
    shrinkage: {low: 0.001, high: 0.95, log: true}
  mlp:
    hidden_layer_sizes: [12, 24, 64, 128]
    max_iter: [100, 300]
    alpha: {low: 0.03, high: 30.0, log: true}
  kernel_logistic:
    C: {low: 0.1, high: 1000.0, log: true}
    gamma_factor: {low: 0.05, high: 4.0, log: true}
    n_components: [100, 300]
  kernel_ridge:
    alpha: {low: 0.003, high: 10.0, log: true}
    gamma_factor: {low: 0.05, high: 4.0, log: true}
    n_components: [500, 1200]
  svm:
    kernel: [rbf, linear]
    C: {low: 0.05, high: 100.0, log: true}
    gamma_factor: {low: 0.05, high: 4.0, log: true, when: {kernel: rbf}}
  knn:
    n_neighbors: {low: 1, high: 100, log: true}
    weights: [distance, uniform]
  # For more than two classes. With a discrete base, trials share pair fits.
  boosted_ovo:
    base: [decision_tree, svm, random_forest, logistic_regression]
    accuracy_threshold: {low: 0.6, high: 0.99}
    bootstrap_size: [0.5, 1.0, 2.0, 4.0]
    validation_share: [0.2, 0.3]
    base.min_samples_leaf: {choices: [1, 4], when: {base: [decision_tree, random_forest]}}
    base.n_estimators: {value: 50, when: {base: random_forest}}
    base.C: {choices: [0.3, 3.0, 30.0], when: {base: [svm, logistic_regression]}}

# Tried first, in this order. An entry that is costly for the data waits for its turn.
portfolio:
  - {resampler: none, learner: logistic_regression, learner.C: 1.0}
  - &boosted
    resampler: class_weights
    learner: xgboost
    learner.n_estimators: 100
    learner.learning_rate: 0.1
    learner.grow_policy: depthwise
    learner.max_depth: 4
    learner.min_child_weight: 1.0
    learner.subsample: 0.8
    learner.colsample_bytree: 0.7
    learner.colsample_bynode: 1.0
    learner.gamma: 0.0001
    learner.reg_alpha: 0.0001
    learner.reg_lambda: 1.0
    learner.max_delta_step: 0
    learner.max_bin: 64
    learner.input: one_hot
    learner.early_stopping_rounds: 0
  - &leafwise
    resampler: none
    learner: lightgbm
    learner.n_estimators: 100
    learner.learning_rate: 0.06
    learner.num_leaves: 16
    learner.min_child_samples: 20
    learner.subsample: 0.8
    learner.colsample_bytree: 0.5
    learner.reg_lambda: 3.0
    learner.extra_trees: false
    learner.input: native
    learner.cat_smooth: 50.0
    learner.max_cat_to_onehot: 32
    learner.early_stopping_rounds: 0
  - {resampler: class_weights, resampler.power: 0.5, learner: kernel_ridge, learner.alpha: 0.5,
     learner.gamma_factor: 0.5}
  - &symmetric
    resampler: class_weights
    resampler.power: 0.25
    learner: catboost
    learner.n_estimators: 300
    learner.learning_rate: 0.07
    learner.depth: 5
    learner.l2_leaf_reg: 3.0
    learner.random_strength: 1.0
    learner.colsample_bylevel: 0.45
    learner.border_count: 128
    learner.one_hot_max_size: 32
    learner.max_ctr_complexity: 1
    learner.early_stopping_rounds: 0
  - {resampler: none, learner: extra_trees, learner.n_estimators: 60, learner.max_features: 0.4,
     learner.min_samples_leaf: 2}
  - {<<: *boosted, resampler: smote, resampler.ratio: 0.5, resampler.k_neighbors: 5}
  - {resampler: none, learner: discriminant, learner.pooling: 1.0, learner.shrinkage: 0.7}
  - {resampler: none, learner: discriminant, prepare.scale: standard, learner.pooling: 0.03,
     learner.shrinkage: 0.003}
  - {resampler: class_weights, resampler.power: 0.5, learner: random_forest,
     learner.n_estimators: 60, learner.max_features: 0.25, learner.min_samples_leaf: 3}
  - {<<: *leafwise, learner.n_estimators: 200, learner.learning_rate: 0.03, learner.num_leaves: 48,
     learner.colsample_bytree: 0.6, learner.reg_lambda: 1.0}
  - {resampler: class_weights, resampler.power: 0.5, learner: mlp, learner.alpha: 6.0}
  - {resampler: class_weights, resampler.power: 1.0, learner: logistic_regression, learner.C: 0.05}
  - {resampler: class_weights, resampler.power: 0.5, learner: svm, prepare.scale: standard,
     learner.C: 10.0, learner.gamma_factor: 1.0}
  - {resampler: none, learner: mlp, prepare.scale: standard, learner.alpha: 0.3}
  - {resampler: none, learner: discriminant, learner.pooling: 0.3, learner.shrinkage: 0.3}
  - {resampler: class_weights, resampler.power: 0.5, learner: kernel_logistic, learner.C: 10.0,
     learner.gamma_factor: 0.5, learner.n_components: 300}
  - {<<: *boosted, resampler: none, learner.n_estimators: 250, learner.max_depth: 6,
     learner.min_child_weight: 0.3, learner.max_bin: 256}
  - {<<: *symmetric, learner.n_estimators: 150, learner.learning_rate: 0.1, learner.depth: 6,
     learner.colsample_bylevel: 0.7, learner.border_count: 254, learner.one_hot_max_size: 4,
     learner.max_ctr_complexity: 2}
  - {<<: *leafwise, learner.n_estimators: 800, learner.learning_rate: 0.04,
     learner.num_leaves: 48, learner.extra_trees: true, learner.early_stopping_rounds: 40}
  - {resampler: smote, resampler.ratio: 0.5, resampler.k_neighbors: 5, learner: extra_trees,
     learner.max_features: 0.8, learner.min_samples_leaf: 4}
  - {<<: *boosted, resampler: random_under, resampler.ratio: 0.1}
  - {resampler: none, learner: knn, learner.n_neighbors: 25}
