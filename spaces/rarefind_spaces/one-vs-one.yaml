description: Boosted one-vs-one, searched with its base learner and the resampler
extends: default
resamplers: [none, class_weights, smote, random_over]
learners: [boosted_ovo]
