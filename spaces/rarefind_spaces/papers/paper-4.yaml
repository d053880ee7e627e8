description: Frozen EfficientNet-B3 features for leaf disease (Ihzanurahman and Mahmudy, 2026); needs `deep`

data: leaves
holdout: 0
nested: 5
folds: 5
rule: plain

variants:
  svm:
    space:
      grid: true
      images: &images {backbone: efficientnet_b3.ra2_in1k, size: 224, pooling: avg}
      resamplers: {class_weights: {power: 1.0}}
      learners: {svm: {}}
  forest:
    space:
      grid: true
      images: *images
      learners: {random_forest: {n_estimators: 200}}
  neighbours:
    space:
      grid: true
      images: *images
      learners: {knn: {n_neighbors: 5}}
  rarefind: {rule: tuned, time: 300s}  # The default search, on the same outer folds.
