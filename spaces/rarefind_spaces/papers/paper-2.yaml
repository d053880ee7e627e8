description: Resampling for card fraud (Ruslan et al., 2026). The whole batch takes many core-hours.

# The paper's 20:80, 30:70 and 40:60 are test shares. To read them as class ratios instead, give
# each resampler `ratio: [0.25, 0.43, 0.67]`.
data:
  - {data: fraud/creditcard.parquet, name: test-20, holdout: 0.2}
  - {data: fraud/creditcard.parquet, name: test-30, holdout: 0.3}
  - {data: fraud/creditcard.parquet, name: test-40, holdout: 0.4}
target: Class
rule: plain
trial_time: 12h

variants:
  under-forest:
    space: {grid: true, resamplers: [random_under], learners: [random_forest]}
  over-forest:
    space: {grid: true, resamplers: [random_over], learners: [random_forest]}
  smote-forest:
    space: {grid: true, resamplers: [smote], learners: [random_forest]}
  under-boosting:
    space:
      grid: true
      resamplers: [random_under]
      learners: &boosting {boosting: {import: sklearn.ensemble.GradientBoostingClassifier}}
  over-boosting:
    space: {grid: true, resamplers: [random_over], learners: *boosting}
  smote-boosting:
    space: {grid: true, resamplers: [smote], learners: *boosting}
  rarefind:
    rule: tuned
    time: 120s
