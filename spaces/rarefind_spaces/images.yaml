description: Image features with the learners that suit them; the default for images
extends: default

# Views are extracted in this order, first sizes first and mirror images last, as far as the budget goes.
images:
  backbone: [vit_small_patch14_dinov2.lvd142m, efficientnet_b3.ra2_in1k]
  size: [224, 336, 112]
  pooling: [head+mid, head+avg+mid, head+max]
  flip: [false, true]
  turns: {choices: [false, true], when: {flip: false}}

prepare: {scale: standard}
resamplers: [none, class_weights, smote, borderline_smote, random_over, random_under]
learners:
  - logistic_regression: {C: {low: 0.002, high: 3.0, log: true}}
  - kernel_ridge:
      alpha: {low: 0.02, high: 2.0, log: true}
      gamma_factor: &widths {low: 0.15, high: 1.5, log: true}
      n_components: 1200
  - kernel_logistic: {C: {low: 10.0, high: 1000.0, log: true}, gamma_factor: *widths, n_components: 1000}
  - svm: {kernel: rbf, C: {low: 1.0, high: 100.0, log: true}, gamma_factor: *widths}
  - discriminant: {pooling: 1.0, shrinkage: {low: 0.2, high: 0.95}}
  - xgboost:
      n_estimators: {low: 30, high: 100, log: true}
      max_depth: {low: 2, high: 4}
      colsample_bytree: {low: 0.05, high: 0.3}
      max_bin: 32
      input: one_hot

portfolio:
  - {resampler: class_weights, resampler.power: 1.0, learner: kernel_ridge, learner.alpha: 0.3}
  - {resampler: none, learner: logistic_regression, learner.C: 0.1}
  - {resampler: smote, resampler.ratio: 0.1, resampler.k_neighbors: 3, learner: svm}
  - {resampler: class_weights, resampler.power: 0.5, learner: kernel_logistic}
  - {resampler: none, learner: kernel_ridge, learner.alpha: 0.1}
