description: Image features with the learners that suit them; the default for images
extends: default

# Views are extracted in this order, first sizes first, as far as the budget goes.
images:
  backbone: [vit_small_patch14_dinov2.lvd142m, efficientnet_b3.ra2_in1k]
  size: [224, 336, 112]
  pooling: [head+avg, head, avg+max]
  flip: [false, true]

prepare: {scale: standard}
resamplers: [none, class_weights, smote, borderline_smote, random_over, random_under]
learners:
  - logistic_regression: {C: {low: 0.0005, high: 10.0, log: true}}
  - discriminant: {pooling: 1.0, shrinkage: {low: 0.1, high: 0.98}}
  - svm
  - kernel_logistic
  - knn
  - extra_trees: {max_features: {low: 0.02, high: 0.3, log: true}}
  - xgboost: {n_estimators: {low: 30, high: 200, log: true}, colsample_bytree: {low: 0.05, high: 0.5}}

portfolio:
  - {resampler: class_weights, resampler.power: 1.0, learner: logistic_regression, learner.C: 0.01}
  - {resampler: none, learner: logistic_regression, learner.C: 0.1}
  - {resampler: smote, resampler.ratio: 0.5, resampler.k_neighbors: 3,
     learner: logistic_regression, learner.C: 0.01}
  - {resampler: class_weights, resampler.power: 1.0, learner: svm, learner.C: 10.0,
     learner.gamma_factor: 0.5}
