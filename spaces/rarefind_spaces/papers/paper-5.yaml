description: GAN, SMOTE and NearMiss for software faults (Raj et al., 2025); needs the `deep` extra

data:
  - defects/ar1.arff
  - defects/cm1.arff
  - defects/jm1.arff
  - defects/kc1.arff
  - defects/pc1.arff
  - {data: defects/kc2.arff, target: problems}
  - {data: defects/mc2.arff, target: Defective}
  - {data: defects/mw1.arff, target: Defective}
target: defects

# One study holds a data set's whole grid, so that its GAN trains once per fold.
variants:
  paper:
    folds: 5
    rule: plain
    ensemble: false
    space:
      grid: true
      prepare: {impute: mean, outliers: 0.05, scale: standard}
      resamplers:
        none: {}
        gan: {loss: bce, steps: 10000, checkpoint: least_loss}
        smote: {}
        near_miss: {version: [1, 2, 3]}
      learners:
        random_forest: {}
        logistic_regression: {}
        knn: {}
        boosting: {import: sklearn.ensemble.GradientBoostingClassifier}
  rarefind: {}  # The default search, on the same holdout.
