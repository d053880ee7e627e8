description: Boosted one-vs-one with SMOTE (Alshdaifat et al., 2025), with SMOTE inside the folds

data: multiclass/*.csv
target: class
folds: 10
rule: plain
ensemble: false

# Without boosting, the threshold is 0. With it, the grid spans the thresholds that the paper used.
variants:
  tree:
    space:
      grid: true
      learners: {boosted_ovo: {base: decision_tree, accuracy_threshold: 0}}
  tree-smote:
    space:
      grid: true
      resamplers: &smote {smote: {ratio: 1.0, k_neighbors: 1}}
      learners: {boosted_ovo: {base: decision_tree, accuracy_threshold: 0}}
  tree-smote-boosted:
    space:
      grid: true
      resamplers: *smote
      learners:
        boosted_ovo: {base: decision_tree, accuracy_threshold: &thresholds [0.6, 0.75, 0.9, 0.99]}
  svm:
    space:
      grid: true
      learners: {boosted_ovo: {base: svm, accuracy_threshold: 0}}
  svm-smote:
    space:
      grid: true
      resamplers: *smote
      learners: {boosted_ovo: {base: svm, accuracy_threshold: 0}}
  svm-smote-boosted:
    space:
      grid: true
      resamplers: *smote
      learners: {boosted_ovo: {base: svm, accuracy_threshold: *thresholds}}
  forest:
    space:
      grid: true
      learners: {boosted_ovo: {base: random_forest, base.n_estimators: 50, accuracy_threshold: 0}}
  forest-smote:
    space:
      grid: true
      resamplers: *smote
      learners: {boosted_ovo: {base: random_forest, base.n_estimators: 50, accuracy_threshold: 0}}
  forest-smote-boosted:
    space:
      grid: true
      resamplers: *smote
      learners:
        boosted_ovo: {base: random_forest, base.n_estimators: 50, accuracy_threshold: *thresholds}
  rarefind: {rule: tuned, ensemble: true, folds: null}  # The default search, on the same holdout.
