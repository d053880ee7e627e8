# A module beside this file can be named as a learner, and is searched like any other.
data: data/machines.csv
target: fault
group: machine
trials: 20
space:
  resamplers: {none: {}, smote: {ratio: [0.2, 1.0]}}
  learners:
    centres:
      import: nearest_centres:NearestCentres
      centres: {low: 1, high: 8}
    logistic_regression:
      C: {low: 0.01, high: 100, log: true}
